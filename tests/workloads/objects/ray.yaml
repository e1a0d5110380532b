# KubeRay 1.5.1 in scheduler-plugins mode.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
    ownerReferences:
    - {apiVersion: ray.io/v1, kind: RayCluster, name: $job}
  spec:
    minMember: 5
    minResources: {cpu: '5', memory: 5Gi, nvidia.com/gpu: '32'}
head:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-head
    ownerReferences:
    - {apiVersion: ray.io/v1, kind: RayCluster, name: $job, controller: true}
    labels:
      ray.io/cluster: $job
      ray.io/group: headgroup
      ray.io/node-type: head
      scheduling.x-k8s.io/pod-group: $job
  spec:
    schedulerName: scheduler-plugins-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi}}}
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-g-worker-$index
    ownerReferences:
    - {apiVersion: ray.io/v1, kind: RayCluster, name: $job, controller: true}
    labels:
      ray.io/cluster: $job
      ray.io/group: g
      ray.io/node-type: worker
      scheduling.x-k8s.io/pod-group: $job
  spec:
    schedulerName: scheduler-plugins-scheduler
    initContainers:
    - {name: wait-gcs-ready, resources: {requests: {cpu: 200m, memory: 256Mi}}}
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
