# The second scheduler, and the CRDs of PodGroups and of teams' queues.
#
# Applying this REPLACES a CRD podgroups.scheduling.x-k8s.io that is there already.
# To keep that one, apply the rest alone:
#   kubectl apply -f manifests/gangqueue-crd.yaml && kubectl apply -k manifests/scheduler/
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - podgroup-crd.yaml
  - gangqueue-crd.yaml
  - scheduler
