# LeaderWorkerSet 0.8.0 with schedulerProvider: volcano.
leader:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-0
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: $job, controller: true}
    labels:
      leaderworkerset.sigs.k8s.io/group-index: '0'
      leaderworkerset.sigs.k8s.io/group-key: a5a4b214-$job
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
      leaderworkerset.sigs.k8s.io/worker-index: '0'
    annotations:
      leaderworkerset.sigs.k8s.io/size: '4'
      scheduling.k8s.io/group-name: $job-0-$revision
  spec:
    schedulerName: gang-scheduler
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
    minMember: 4
    minResources: {cpu: '4', memory: 4Gi, nvidia.com/gpu: '32'}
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
      leaderworkerset.sigs.k8s.io/group-key: a5a4b214-$job
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
      leaderworkerset.sigs.k8s.io/worker-index: $index
    annotations:
      leaderworkerset.sigs.k8s.io/leader-name: $job-0
      leaderworkerset.sigs.k8s.io/size: '4'
      scheduling.k8s.io/group-name: $job-0-$revision
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
