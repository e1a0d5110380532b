# JobSet 0.10.1, with replicated jobs x and y. The PodGroup is its user's.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
  spec:
    minMember: 4
x:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-x-0-$index
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: $job-x-0, controller: true}
    labels:
      batch.kubernetes.io/job-name: $job-x-0
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: x
      jobset.sigs.k8s.io/restart-attempt: $attempt
      scheduling.x-k8s.io/pod-group: $job
    annotations:
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: x
      jobset.sigs.k8s.io/restart-attempt: $attempt
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
y:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-y-0-$index
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: $job-y-0, controller: true}
    labels:
      batch.kubernetes.io/job-name: $job-y-0
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: y
      jobset.sigs.k8s.io/restart-attempt: $attempt
      scheduling.x-k8s.io/pod-group: $job
    annotations:
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: y
      jobset.sigs.k8s.io/restart-attempt: $attempt
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
