# Kubeflow training operator 1.9.3 in volcano mode.
group:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: $job
    generation: 9
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: $job, controller: true}
  spec:
    minMember: 4
    minResources: {cpu: '4', memory: 4Gi, nvidia.com/gpu: '32'}
    queue: default
master:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-master-0
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: $job, controller: true}
    labels:
      training.kubeflow.org/job-name: $job
      training.kubeflow.org/job-role: master
      training.kubeflow.org/operator-name: pytorchjob-controller
      training.kubeflow.org/replica-type: master
    annotations:
      scheduling.k8s.io/group-name: $job
      volcano.sh/task-spec: master
  spec:
    schedulerName: volcano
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
      training.kubeflow.org/job-name: $job
      training.kubeflow.org/operator-name: pytorchjob-controller
      training.kubeflow.org/replica-type: worker
    annotations:
      scheduling.k8s.io/group-name: $job
      volcano.sh/task-spec: worker
  spec:
    schedulerName: volcano
    initContainers:
    - {name: init-pytorch, resources: {requests: {cpu: 50m, memory: 10Mi}}}
    containers:
    - {name: pytorch, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
