# Kubeflow Trainer 2.1.0, with nodes that depend on an initializer.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
    ownerReferences:
    - {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: $job, controller: true}
  spec:
    minMember: 3
    minResources: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '16'}
    scheduleTimeoutSeconds: 60
initializer:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-dataset-initializer-0-0
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: $job-dataset-initializer-0, controller: true}
    labels:
      batch.kubernetes.io/job-name: $job-dataset-initializer-0
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: dataset-initializer
      jobset.sigs.k8s.io/restart-attempt: $attempt
      scheduling.x-k8s.io/pod-group: $job
    annotations:
      jobset.sigs.k8s.io/jobset-name: $job
      jobset.sigs.k8s.io/jobset-uid: JobSet-$job
      jobset.sigs.k8s.io/replicatedjob-name: dataset-initializer
      jobset.sigs.k8s.io/restart-attempt: $attempt
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: dataset-initializer, resources: {requests: {cpu: '1', memory: 1Gi}}}
