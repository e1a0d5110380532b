# Spark operator 2.5.2.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job-pg
    ownerReferences:
    - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: $job, controller: true}
  spec:
    minMember: 1
    minResources: {cpu: '49', memory: 512m}
driver:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-driver
    ownerReferences:
    - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: $job, controller: true}
    labels:
      scheduling.x-k8s.io/pod-group: $job-pg
      spark-app-name: $job
      spark-app-selector: spark-$job
      spark-role: driver
      sparkoperator.k8s.io/app-name: $job
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: spark-kubernetes-driver, resources: {requests: {cpu: '1', memory: 896Mi}}}
