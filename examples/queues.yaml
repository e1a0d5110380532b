# Three teams share 64 GPUs. Try it with: kubectl apply -f examples/queues.yaml
apiVersion: gang-extender.io/v1alpha1
kind: GangQueue
metadata:
  name: research  # a parent runs no work itself
spec:
  guarantee: {nvidia.com/gpu: "48"}
---
apiVersion: gang-extender.io/v1alpha1
kind: GangQueue
metadata:
  name: vision
spec:
  parent: research
  namespaces: [vision, vision-dev]
  guarantee: {nvidia.com/gpu: "32"}  # lent while idle, and reclaimed
  weight: 2  # of what is spare, twice as much as speech
  minRuntime: 10m  # its work is not reclaimed sooner
---
apiVersion: gang-extender.io/v1alpha1
kind: GangQueue
metadata:
  name: speech
spec:
  parent: research
  namespaces: [speech]
  guarantee: {nvidia.com/gpu: "16"}
  pools:
    - name: h100
      nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
      limit: {nvidia.com/gpu: "8"}
---
apiVersion: gang-extender.io/v1alpha1
kind: GangQueue
metadata:
  name: ranking
spec:
  namespaces: [ranking]
  guarantee: {nvidia.com/gpu: "16"}
  limit: {nvidia.com/gpu: "32"}  # cpu and memory are not named, and so not limited
