# The role of the last release. An install that still has it must keep working.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gang-extender
rules:
  # The cache.
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  # Binding.
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # Waking a refused pod, and nominating its planned node.
  - apiGroups: [""]
    resources: [pods, pods/status]
    verbs: [patch]
  # Preemption. Not needed with --preemption=off.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # PodGroup status. Not needed with --no-status.
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  - apiGroups: [scheduling.sigs.k8s.io]
    resources: [podgroups, podgroups/status]  # only some releases make status a subresource
    verbs: [patch]
  # Saying why a gang waits.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
