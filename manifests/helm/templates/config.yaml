apiVersion: v1
kind: ConfigMap
metadata:
  name: gang-scheduler-config
  namespace: {{ .Release.Namespace | quote }}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      resourceName: gang-scheduler
    clientConnection:
      qps: 500
      burst: 1000
    podMaxBackoffSeconds: 2
    percentageOfNodesToScore: 10
    profiles:
    {{- range .Values.schedulerNames }}
    - schedulerName: {{ quote . }}
    {{- end }}
    extenders:
    - urlPrefix: http://127.0.0.1:8888
      nodeCacheCapable: true
      ignorable: false
      filterVerb: filter
      prioritizeVerb: prioritize
      preemptVerb: preempt
      weight: 3
      httpTimeout: 5s
    - urlPrefix: http://127.0.0.1:8888
      nodeCacheCapable: true
      ignorable: false
      bindVerb: bind
      httpTimeout: 1h
