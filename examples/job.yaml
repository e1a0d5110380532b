# Four workers that start together or not at all. Try it with: kubectl apply -f examples/job.yaml
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 4
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4  # at least minMember, or the gang is never complete
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: train  # makes each pod a member
    spec:
      # If the extender serves a second scheduler, name it here with schedulerName.
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox:1.37
          command: [sh, -c, 'echo "worker $JOB_COMPLETION_INDEX is running"; sleep 30']
          resources:
            requests:
              cpu: 500m
              memory: 64Mi
