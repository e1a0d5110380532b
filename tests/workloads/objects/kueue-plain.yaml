# One of a group of plain pods that Kueue 0.15.8 has admitted.
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-$index
    labels:
      kueue.x-k8s.io/managed: 'true'
      kueue.x-k8s.io/pod-group-name: $job
      kueue.x-k8s.io/podset: 59f3895e
      kueue.x-k8s.io/queue-name: q
    annotations:
      kueue.x-k8s.io/pod-group-total-count: '3'
      kueue.x-k8s.io/workload: $job
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
