# KubeRay 1.5.1 in volcano mode, with autoscaling from no workers.
group:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: ray-$job-pg
    ownerReferences:
    - {apiVersion: ray.io/v1, kind: RayCluster, name: $job, controller: true}
  spec:
    minMember: 1
    minResources: {cpu: '1', memory: 1Gi}
    queue: default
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
    annotations:
      scheduling.k8s.io/group-name: ray-$job-pg
      volcano.sh/task-spec: headgroup
  spec:
    schedulerName: volcano
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi}}}
    - {name: autoscaler, resources: {requests: {cpu: 500m, memory: 512Mi}}}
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
    annotations:
      scheduling.k8s.io/group-name: ray-$job-pg
      volcano.sh/task-spec: g
  spec:
    schedulerName: volcano
    initContainers:
    - {name: wait-gcs-ready, resources: {requests: {cpu: 200m, memory: 256Mi}}}
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
