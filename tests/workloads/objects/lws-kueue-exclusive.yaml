# LeaderWorkerSet 0.8.0 with exclusive-topology, behind Kueue 0.15.8.
leader:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-0
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: $job, controller: true}
    labels:
      kueue.x-k8s.io/managed: 'true'
      kueue.x-k8s.io/pod-group-name: leaderworkerset-$job-0-caf03
      kueue.x-k8s.io/podset: leader
      kueue.x-k8s.io/queue-name: q
      leaderworkerset.sigs.k8s.io/group-index: '0'
      leaderworkerset.sigs.k8s.io/group-key: 1b7250f9-$job
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
      leaderworkerset.sigs.k8s.io/worker-index: '0'
    annotations:
      kueue.x-k8s.io/pod-group-serving: 'true'
      kueue.x-k8s.io/pod-group-total-count: '3'
      kueue.x-k8s.io/pod-suspending-parent: leaderworkerset.x-k8s.io/leaderworkerset
      kueue.x-k8s.io/workload: leaderworkerset-$job-0-caf03
      leaderworkerset.sigs.k8s.io/exclusive-topology: rack
      leaderworkerset.sigs.k8s.io/size: '3'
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
              - 1b7250f9-$job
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
              - 1b7250f9-$job
          topologyKey: rack
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
