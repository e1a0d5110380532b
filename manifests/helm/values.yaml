replicas: 2

# What a pod's schedulerName may be. KubeRay always sets the second.
schedulerNames: [gang-scheduler, scheduler-plugins-scheduler]

extender:
  image:
    repository: gang-extender  # where you pushed the image that the Dockerfile builds
    tag: ""  # the chart's appVersion
  # Bind gangs without asking kube-scheduler. Turn it off for a scheduler with more plugins.
  directBind: true
  # Write the status of Volcano's PodGroups. Leave it off where Volcano runs.
  volcanoStatus: false
  # More flags for `gang-extender serve`, such as --placement=spread.
  extraArgs: []
  # No limits: throttling delays every pod, and a kill during a release splits a gang.
  resources:
    requests: {cpu: 500m, memory: 384Mi}

scheduler:
  image:
    repository: registry.k8s.io/kube-scheduler
    tag: ""  # the cluster's version, less any provider's suffix
  extraArgs: []
  resources:
    requests: {cpu: 200m, memory: 256Mi}

imagePullSecrets: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []

# Each is installed unless the cluster has it from elsewhere. `helm template` cannot see that.
crds:
  podGroup: true
  gangQueue: true

# Who may use `kubectl gang`, such as {kind: Group, name: researchers}.
viewers: []

# Record every decision, for `gang-extender replay`.
record:
  enabled: false
  # A volume source, such as {persistentVolumeClaim: {claimName: recordings}}. Empty means emptyDir.
  volume: {}

# These two need the Prometheus operator. Its selectors may want labels.
podMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar, which finds it by its label.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
