# A second scheduler: the stock kube-scheduler, with the extender beside it. No CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gang-extender
resources:
  - namespace.yaml
  - extender-role.yaml
  - account.yaml
  - user-roles.yaml
  - viewer-role.yaml
  - deployment.yaml
  - availability.yaml
images:
  - name: gang-extender
    newName: gang-extender  # where you pushed the image that the Dockerfile builds
    newTag: 0.2.0
  - name: registry.k8s.io/kube-scheduler
    newTag: v1.34.3  # the API server's minor version, or the one before
configMapGenerator:
  # Its name ends in a hash, so a change to the file replaces the pods.
  - name: gang-scheduler-config
    files: [config.yaml]
