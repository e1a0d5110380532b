{{- /* No image is tagged v1.33.5-eks-113cf36, v1.33.5-gke.1080000 or v1.33.5+k3s1. */ -}}
{{- $clusterVersion := semver .Capabilities.KubeVersion.Version -}}
{{- $schedulerTag := .Values.scheduler.image.tag | default (printf "v%d.%d.%d" $clusterVersion.Major $clusterVersion.Minor $clusterVersion.Patch) -}}
{{- $extenderTag := .Values.extender.image.tag | default .Chart.AppVersion -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gang-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: gang-scheduler
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # An old pod goes only once a new one has a warm cache.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: gang-scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gang-scheduler
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum | quote }}
        kubectl.kubernetes.io/default-container: extender
        prometheus.io/scrape: "true"
        prometheus.io/port: "8889"
    spec:
      serviceAccountName: gang-scheduler
      priorityClassName: gang-scheduler
      # A Service named gang-extender would otherwise set GANG_EXTENDER_* variables.
      enableServiceLinks: false
      nodeSelector:
        {{- toYaml .Values.nodeSelector | nindent 8 }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor  # with one usable node, both run there
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gang-scheduler
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        {{- if .Values.record.enabled }}
        fsGroup: 65532
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: extender
          image: {{ printf "%s:%s" .Values.extender.image.repository $extenderTag | quote }}
          args:
            - serve
            - --bind=127.0.0.1:8888
            - --status-bind=:8889
            {{- range .Values.schedulerNames }}
            - --scheduler-name={{ . }}
            {{- end }}
            - --scheduler-config=/etc/gang-scheduler/config.yaml
            - --follow-lease=$(NAMESPACE)/gang-scheduler
            - --scheduler-port=10259
            {{- if .Values.extender.directBind }}
            - --direct-bind
            {{- end }}
            {{- if .Values.extender.volcanoStatus }}
            - --volcano-status
            {{- end }}
            {{- if .Values.record.enabled }}
            # The pods may share the volume.
            - --record=/var/lib/gang-extender/$(POD).jsonl
            {{- end }}
            {{- range .Values.extender.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- if .Values.record.enabled }}
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- end }}
          ports:
            - {name: status, containerPort: 8889}
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            {{- toYaml .Values.extender.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gang-scheduler, readOnly: true}
            {{- if .Values.record.enabled }}
            - {name: recordings, mountPath: /var/lib/gang-extender}
            {{- end }}
        - name: scheduler
          image: {{ printf "%s:%s" .Values.scheduler.image.repository $schedulerTag | quote }}
          command: [kube-scheduler]
          args:
            - --config=/etc/gang-scheduler/config.yaml
            - --leader-elect-resource-namespace=$(NAMESPACE)
            - --secure-port=10259
            # Spares it a role in kube-system. Its /metrics then takes tokens, not certificates.
            - --authentication-skip-lookup
            {{- range .Values.scheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: scheduler, containerPort: 10259}
          # The extender answers both. It can tell whether a kube-scheduler of any version has synced,
          # and if it is dead or hung the scheduler is restarted, which gives up the Lease.
          readinessProbe:
            httpGet: {path: /scheduler/readyz, port: 8889}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /scheduler/livez, port: 8889}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 4  # outlasts the Lease, so a hung extender that wakes does not act
          resources:
            {{- toYaml .Values.scheduler.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gang-scheduler, readOnly: true}
      volumes:
        - name: config
          configMap: {name: gang-scheduler-config}
        {{- if .Values.record.enabled }}
        - name: recordings
          {{- .Values.record.volume | default (dict "emptyDir" dict) | toYaml | nindent 10 }}
        {{- end }}
