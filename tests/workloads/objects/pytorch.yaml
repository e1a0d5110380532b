# Kubeflow training operator 1.9.3.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: $job, controller: true}
  spec:
    minMember: 4
    minResources: {cpu: '4', memory: 4Gi, nvidia.com/gpu: '32'}
master:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-master-0
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: $job, controller: true}
    labels:
      scheduling.x-k8s.io/pod-group: $job
      training.kubeflow.org/job-name: $job
      training.kubeflow.org/job-role: master
      training.kubeflow.org/operator-name: pytorchjob-controller
      training.kubeflow.org/replica-type: master
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: pytorch, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-worker-$index
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: $job, controller: true}
    labels:
      scheduling.x-k8s.io/pod-group: $job
      training.kubeflow.org/job-name: $job
      training.kubeflow.org/operator-name: pytorchjob-controller
      training.kubeflow.org/replica-type: worker
  spec:
    schedulerName: gang-scheduler
    initContainers:
    - {name: init-pytorch, resources: {requests: {cpu: 50m, memory: 10Mi}}}
    containers:
    - {name: pytorch, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
