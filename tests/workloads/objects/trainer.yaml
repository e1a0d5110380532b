# Kubeflow Trainer 2.1.0, with resourcesPerNode of 8 GPUs on a runtime that has none.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
    ownerReferences:
    - {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: $job, controller: true}
  spec:
    minMember: 4
    minResources: {cpu: '4', memory: 4Gi}
    scheduleTimeoutSeconds: 60
node:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-node-0-$index
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: $job-node-0, controller: true}
    labels:
      batch.kubernetes.io/job-name: $job-node-0
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: node
      jobset.sigs.k8s.io/restart-attempt: $attempt
      scheduling.x-k8s.io/pod-group: $job
    annotations:
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: node
      jobset.sigs.k8s.io/restart-attempt: $attempt
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: node, resources: {requests: {nvidia.com/gpu: '8'}}}
