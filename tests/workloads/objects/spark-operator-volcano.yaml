# Spark operator 2.5.2 in volcano mode, with batchSchedulerOptions.resources.
group:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: spark-$job-pg
    ownerReferences:
    - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: $job, controller: true}
  spec:
    minMember: 1
    minResources: {cpu: '49', memory: 14Gi, nvidia.com/gpu: '3'}
    queue: default
driver:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-driver
    ownerReferences:
    - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: $job, controller: true}
    labels:
      spark-app-name: $job
      spark-app-selector: spark-$job
      spark-role: driver
      sparkoperator.k8s.io/app-name: $job
    annotations:
      scheduling.k8s.io/group-name: spark-$job-pg
  spec:
    schedulerName: volcano
    containers:
    - {name: spark-kubernetes-driver, resources: {requests: {cpu: '1', memory: 896Mi}}}
