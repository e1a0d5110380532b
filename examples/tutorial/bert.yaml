# The first gang of docs/tutorial.md: three workers, each of which needs a whole node.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: bert
spec:
  minMember: 3
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bert
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # These let the Job survive a preemption. examples/job.yaml says how.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: bert
    spec:
      schedulerName: gang-scheduler
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox:1.37
          command: [sleep, "3600"]
          resources:
            limits:
              nvidia.com/gpu: 8
