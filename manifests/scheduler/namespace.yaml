apiVersion: v1
kind: Namespace
metadata:
  name: gang-extender
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gang-scheduler
