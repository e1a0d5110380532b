# Two workers that may preempt the other gangs, whose priority is 0.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: high
value: 1000
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: urgent
spec:
  minMember: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: urgent
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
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
        scheduling.x-k8s.io/pod-group: urgent
    spec:
      schedulerName: gang-scheduler
      priorityClassName: high
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox:1.37
          command: [sleep, "3600"]
          resources:
            limits:
              nvidia.com/gpu: 8
