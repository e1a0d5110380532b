# A Job whose pods Kueue 0.15.8 has given their nodes. The PodGroup is its user's.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
  spec:
    minMember: 3
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-$index
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: $job, controller: true}
    labels:
      batch.kubernetes.io/job-name: $job
      kueue.x-k8s.io/podset: main
      scheduling.x-k8s.io/pod-group: $job
    annotations:
      kueue.x-k8s.io/podset-required-topology: rack
      kueue.x-k8s.io/workload: job-$job-e31db
  spec:
    schedulerName: gang-scheduler
    nodeSelector:
      kubernetes.io/hostname: y0
      pool: gpu
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
