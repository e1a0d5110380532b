# LeaderWorkerSet 0.8.0 behind Kueue 0.15.8.
leader:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-0
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: $job, controller: true}
    labels:
      kueue.x-k8s.io/managed: 'true'
      kueue.x-k8s.io/pod-group-name: leaderworkerset-$job-0-40108
      kueue.x-k8s.io/podset: leader
      kueue.x-k8s.io/queue-name: q
      leaderworkerset.sigs.k8s.io/group-index: '0'
      leaderworkerset.sigs.k8s.io/group-key: da95bc6a-$job
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
      leaderworkerset.sigs.k8s.io/worker-index: '0'
    annotations:
      kueue.x-k8s.io/pod-group-serving: 'true'
      kueue.x-k8s.io/pod-group-total-count: '4'
      kueue.x-k8s.io/pod-suspending-parent: leaderworkerset.x-k8s.io/leaderworkerset
      kueue.x-k8s.io/workload: leaderworkerset-$job-0-40108
      leaderworkerset.sigs.k8s.io/size: '4'
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-0-$index
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: $job-0, controller: true}
    labels:
      kueue.x-k8s.io/managed: 'true'
      kueue.x-k8s.io/pod-group-name: leaderworkerset-$job-0-40108
      kueue.x-k8s.io/podset: worker
      kueue.x-k8s.io/queue-name: q
      leaderworkerset.sigs.k8s.io/group-index: '0'
      leaderworkerset.sigs.k8s.io/group-key: da95bc6a-$job
      leaderworkerset.sigs.k8s.io/name: $job
      leaderworkerset.sigs.k8s.io/template-revision-hash: $revision
      leaderworkerset.sigs.k8s.io/worker-index: $index
    annotations:
      kueue.x-k8s.io/pod-group-serving: 'true'
      kueue.x-k8s.io/pod-group-total-count: '4'
      kueue.x-k8s.io/pod-suspending-parent: leaderworkerset.x-k8s.io/leaderworkerset
      kueue.x-k8s.io/workload: leaderworkerset-$job-0-40108
      leaderworkerset.sigs.k8s.io/leader-name: $job-0
      leaderworkerset.sigs.k8s.io/size: '4'
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
