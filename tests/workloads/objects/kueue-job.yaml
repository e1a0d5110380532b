# A Job that Kueue 0.15.8 has admitted. The PodGroup is its user's.
job:
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: $job
    labels:
      kueue.x-k8s.io/queue-name: q
  spec:
    parallelism: 4
    completions: 4
    completionMode: Indexed
    suspend: false
    template:
      spec:
        schedulerName: gang-scheduler
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
  spec:
    minMember: 4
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
      kueue.x-k8s.io/workload: job-$job-58861
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
