# Kubernetes adds these to its own roles `view`, `edit` and `admin`, each of which has the one before.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gang-extender-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups, podgroups/status]
    verbs: [get, list, watch]
  # Queues are in no namespace, so this counts only through a ClusterRoleBinding.
  - apiGroups: [gang-extender.io]
    resources: [gangqueues, gangqueues/status]
    verbs: [get, list, watch]
---
# No queues here: a team must not raise its own limit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gang-extender-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [create, update, patch, delete, deletecollection]
