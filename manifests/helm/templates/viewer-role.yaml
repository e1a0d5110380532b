# What `kubectl gang` needs to find the active extender and read from it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gang-scheduler-viewer
  namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gang-scheduler]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # This reaches every pod of the namespace, so run nothing else there.
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get]
{{- with .Values.viewers }}
{{- if has $.Release.Namespace (list "default" "kube-system") }}
{{- fail (printf "viewers could send a GET to every pod in %s; install into a namespace of its own" $.Release.Namespace) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gang-scheduler-viewer
  namespace: {{ $.Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gang-scheduler-viewer}
subjects:
  {{- toYaml . | nindent 2 }}
{{- if ne $.Release.Namespace "gang-extender" }}
---
# Outside its usual namespace, `kubectl gang` finds the scheduler by the name of its Lease.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gang-scheduler-viewer
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gang-scheduler]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gang-scheduler-viewer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gang-scheduler-viewer}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
