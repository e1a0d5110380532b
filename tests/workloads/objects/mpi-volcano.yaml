# MPI operator 0.7.0 in volcano mode.
group:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: $job
    ownerReferences:
    - {apiVersion: kubeflow.org/v2beta1, kind: MPIJob, name: $job, controller: true}
  spec:
    minMember: 5
    minResources: {cpu: '5', memory: 5Gi, nvidia.com/gpu: '32'}
    queue: default
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-worker-$index
    ownerReferences:
    - {apiVersion: kubeflow.org/v2beta1, kind: MPIJob, name: $job, controller: true}
    labels:
      training.kubeflow.org/job-name: $job
      training.kubeflow.org/job-role: worker
      training.kubeflow.org/operator-name: mpi-operator
    annotations:
      scheduling.k8s.io/group-name: $job
  spec:
    schedulerName: volcano
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
launcher:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-launcher
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: $job-launcher, controller: true}
    labels:
      batch.kubernetes.io/job-name: $job-launcher
      training.kubeflow.org/job-name: $job
      training.kubeflow.org/job-role: launcher
      training.kubeflow.org/operator-name: mpi-operator
    annotations:
      scheduling.k8s.io/group-name: $job
  spec:
    schedulerName: volcano
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi}}}
