apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gang-scheduler
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gang-scheduler
---
# Some managed clusters ration system-cluster-critical outside kube-system.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: gang-scheduler
value: 1000000000
description: Keeps the gang scheduler from being preempted by the pods that it schedules.
