apiVersion: apps/v1
kind: Deployment
metadata:
  name: gang-scheduler
  labels:
    app.kubernetes.io/name: gang-scheduler
spec:
  replicas: 2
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
        kubectl.kubernetes.io/default-container: extender
        prometheus.io/scrape: "true"
        prometheus.io/port: "8889"
    spec:
      serviceAccountName: gang-scheduler
      priorityClassName: gang-scheduler
      # A Service named gang-extender would otherwise set GANG_EXTENDER_* variables.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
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
        seccompProfile: {type: RuntimeDefault}
      # No limits: throttling delays every pod, and a kill during a release splits a gang.
      containers:
        - name: extender
          image: gang-extender
          args:
            - serve
            - --bind=127.0.0.1:8888
            - --status-bind=:8889
            - --scheduler-name=gang-scheduler
            - --scheduler-name=scheduler-plugins-scheduler
            - --scheduler-config=/etc/gang-scheduler/config.yaml
            - --follow-lease=$(NAMESPACE)/gang-scheduler
            - --scheduler-port=10259
            # The scheduler beside it is the stock one. Remove this for an image with more plugins.
            - --direct-bind
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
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
            requests: {cpu: 500m, memory: 384Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gang-scheduler, readOnly: true}
        - name: scheduler
          image: registry.k8s.io/kube-scheduler
          command: [kube-scheduler]
          args:
            - --config=/etc/gang-scheduler/config.yaml
            - --leader-elect-resource-namespace=$(NAMESPACE)
            - --secure-port=10259
            # Spares it a role in kube-system. Its /metrics then takes tokens, not certificates.
            - --authentication-skip-lookup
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
            requests: {cpu: 200m, memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gang-scheduler, readOnly: true}
      volumes:
        - name: config
          configMap: {name: gang-scheduler-config}
