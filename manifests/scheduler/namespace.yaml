apiVersion: v1
kind: Namespace
metadata:
  name: gang-extender
  labels:
    pod-security.kubernetes.io/enforce: restricted
