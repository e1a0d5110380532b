# LeaderWorkerSet 0.8.0 with schedulerProvider: volcano, LeaderReady and exclusive-topology.
leader:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-0
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: $job, controller: true}
    labels:
      leaderworkerset.sigs.k8s.io/group-index: '0'
      leaderworkerset.sigs.k8s.io/group-key: fb391b90-$job
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
      leaderworkerset.sigs.k8s.io/worker-index: '0'
    annotations:
      leaderworkerset.sigs.k8s.io/exclusive-topology: rack
      leaderworkerset.sigs.k8s.io/size: '3'
      scheduling.k8s.io/group-name: $job-0-$revision
  spec:
    schedulerName: gang-scheduler
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchExpressions:
            - key: leaderworkerset.sigs.k8s.io/group-key
              operator: In
              values:
              - fb391b90-$job
          topologyKey: rack
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchExpressions:
            - key: leaderworkerset.sigs.k8s.io/group-key
              operator: Exists
            - key: leaderworkerset.sigs.k8s.io/group-key
              operator: NotIn
              values:
              - fb391b90-$job
          topologyKey: rack
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
group:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: $job-0-$revision
    ownerReferences:
    - {apiVersion: v1, kind: Pod, name: $job-0, controller: true}
    labels:
      leaderworkerset.sigs.k8s.io/group-index: '0'
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
  spec:
    minMember: 1
    minResources: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '24'}
    queue: default
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-0-$index
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: $job-0, controller: true}
    labels:
      leaderworkerset.sigs.k8s.io/group-index: '0'
      leaderworkerset.sigs.k8s.io/group-key: fb391b90-$job
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
      leaderworkerset.sigs.k8s.io/worker-index: $index
    annotations:
      leaderworkerset.sigs.k8s.io/exclusive-topology: rack
      leaderworkerset.sigs.k8s.io/leader-name: $job-0
      leaderworkerset.sigs.k8s.io/size: '3'
      scheduling.k8s.io/group-name: $job-0-$revision
  spec:
    schedulerName: gang-scheduler
    nodeSelector:
      rack: x
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
