# An ordinary pod, in no gang, that needs a whole node.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
spec:
  schedulerName: gang-scheduler
  containers:
    - name: notebook
      image: busybox:1.37
      command: [sleep, "3600"]
      resources:
        limits:
          nvidia.com/gpu: 8
