# What `kubectl gang` needs to find the active extender and read from it. Nobody is bound to it:
#   kubectl -n gang-extender create rolebinding researchers --role gang-scheduler-viewer --group researchers
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gang-scheduler-viewer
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
