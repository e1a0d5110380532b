# The second scheduler, and the PodGroup CRD.
#
# Applying this REPLACES a CRD podgroups.scheduling.x-k8s.io that is there already.
# To keep that one, apply the scheduler alone: kubectl apply -k manifests/scheduler/
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - podgroup-crd.yaml
  - scheduler
