# The pod's one ServiceAccount, and every role that it has.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gang-scheduler
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gang-extender
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gang-extender}
subjects:
  - kind: ServiceAccount
    name: gang-scheduler
    namespace: {{ .Release.Namespace | quote }}
---
# kube-scheduler gets the cluster's own roles for it, since what it reads changes with each release.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gang-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - kind: ServiceAccount
    name: gang-scheduler
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gang-scheduler-volumes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - kind: ServiceAccount
    name: gang-scheduler
    namespace: {{ .Release.Namespace | quote }}
---
# Before 1.31, only kube-scheduler's metrics tell the extender whether it has synced.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gang-scheduler-metrics
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gang-scheduler-metrics
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gang-scheduler-metrics}
subjects:
  - kind: ServiceAccount
    name: gang-scheduler
    namespace: {{ .Release.Namespace | quote }}
---
# The cluster's roles let it create any Lease, but renew only the default scheduler's. The extender reads it too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gang-scheduler-lease
  namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gang-scheduler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gang-scheduler-lease
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gang-scheduler-lease}
subjects:
  - kind: ServiceAccount
    name: gang-scheduler
    namespace: {{ .Release.Namespace | quote }}
