# A StatefulSet that Kueue 0.15.8 has admitted. The PodGroup and its label are its user's.
group:
  apiVersion: scheduling.x-k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: $job
  spec:
    minMember: 3
worker:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $job-$index
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: $job, controller: true}
    labels:
      kueue.x-k8s.io/managed: 'true'
      kueue.x-k8s.io/pod-group-name: statefulset-$job-b4800
      kueue.x-k8s.io/podset: main
      kueue.x-k8s.io/queue-name: q
      scheduling.x-k8s.io/pod-group: $job
    annotations:
      kueue.x-k8s.io/pod-group-fast-admission: 'true'
      kueue.x-k8s.io/pod-group-serving: 'true'
      kueue.x-k8s.io/pod-group-total-count: '3'
      kueue.x-k8s.io/pod-suspending-parent: statefulset
      kueue.x-k8s.io/workload: statefulset-$job-b4800
  spec:
    schedulerName: gang-scheduler
    containers:
    - {name: main, resources: {requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}
