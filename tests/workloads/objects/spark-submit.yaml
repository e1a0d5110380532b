# spark-submit 4.3.0 with the Volcano feature step.
group:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: spark-$job-podgroup
    ownerReferences:
    - {apiVersion: v1, kind: Pod, name: $job-driver, controller: true}
  spec:
    minResources: {cpu: '4', nvidia.com/gpu: '24'}
    queue: default
driver:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-driver
    labels:
      spark-app-name: $job
      spark-app-selector: spark-$job
      spark-role: driver
    annotations:
      scheduling.k8s.io/group-name: spark-$job-podgroup
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: spark-kubernetes-driver, resources: {requests: {cpu: '1', memory: 1433Mi}}}
executor:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-exec-$index
    ownerReferences:
    - {apiVersion: v1, kind: Pod, name: $job-driver, controller: true}
    labels:
      spark-app-name: $job
      spark-app-selector: spark-$job
      spark-role: executor
    annotations:
      scheduling.k8s.io/group-name: spark-$job-podgroup
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: spark-kubernetes-executor, resources: {requests: {cpu: '1', memory: 1408Mi, nvidia.com/gpu: '8'}}}
