# Lets the extender write the status of Volcano's PodGroups. Leave it out where Volcano runs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: gang-scheduler}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --volcano-status}
  - target: {kind: ClusterRole, name: gang-extender}
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [scheduling.volcano.sh]
          # Only some releases of the CRD make status a subresource.
          resources: [podgroups, podgroups/status]
          verbs: [patch]
