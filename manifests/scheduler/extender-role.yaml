# All that the extender asks of the API server.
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
  # Judging namespace selectors, volumes and device claims. Without these they are unjudged.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceslices, deviceclasses]
    verbs: [list, watch]
  # A Job's size and end, a Volcano PodGroup's priority, and full quotas. --gang-jobs needs the first.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  # Teams' queues. Without the first, nothing is limited or reclaimed.
  - apiGroups: [gang-extender.io]
    resources: [gangqueues]
    verbs: [list, watch]
  - apiGroups: [gang-extender.io]
    resources: [gangqueues/status]
    verbs: [patch]
  # Other projects' queues. Needed only with --queues-from.
  - apiGroups: [scheduling.x-k8s.io]
    resources: [elasticquotas]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch]
  # Giving back the devices that a failed plan has left allocated.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]  # the second from Kubernetes 1.36
    verbs: [patch]
  # Binding.
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # Waking a refused pod, nominating its planned node, and marking it for Cluster Autoscaler.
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
  # Saying why a gang waits, and where a directly bound member went.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
