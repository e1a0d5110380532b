# Eight workers that start together or not at all. Try it with: kubectl apply -f examples/job.yaml
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 8
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8  # at least minMember, or the gang is never complete
  # Each evicted pod would count against backoffLimit, which is 6: one preemption would fail the Job.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  # Without this the Job controller would wait for minutes before it replaced so many pods.
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0  # the others are of no use without a worker that has run out of retries
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: train  # makes each pod a member
    spec:
      schedulerName: gang-scheduler
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox:1.37
          command: [sh, -c, 'echo "worker $JOB_COMPLETION_INDEX is running"; sleep 30']
          resources:
            requests:
              cpu: 250m
              memory: 64Mi
