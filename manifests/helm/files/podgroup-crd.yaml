# The PodGroup API of kubernetes-sigs/scheduler-plugins, which most job operators can write.
# Leave this file out where that project's own CRD is installed: the two accept the same objects.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.x-k8s.io
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names:
    kind: PodGroup
    plural: podgroups
    singular: podgroup
    shortNames: [pg, pgs]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: MinMember, type: integer, jsonPath: .spec.minMember}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Succeeded, type: integer, jsonPath: .status.succeeded}
        - {name: Failed, type: integer, jsonPath: .status.failed}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: >-
            A gang: pods that are bound together or not at all. Its members are the pods of this
            namespace whose label scheduling.x-k8s.io/pod-group holds its name.
          properties:
            spec:
              type: object
              description: What the gang needs before it starts.
              properties:
                minMember:
                  type: integer
                  format: int32
                  minimum: 1
                  description: No member is bound until this many can be.
                minResources:
                  type: object
                  description: >-
                    What must be free, summed over the nodes, before the first member is bound.
                    It speaks for members that are created later, such as Spark's executors.
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    # A quantity: a number, then a binary suffix, a decimal one or an exponent.
                    pattern: '^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?(\d+\.?\d*|\.\d+))?$'
                scheduleTimeoutSeconds:
                  type: integer
                  format: int32
                  description: >-
                    How long room stays reserved while the members arrive. Absent or 0 means 60.
            status:
              type: object
              description: How far the gang has come.
              properties:
                phase:
                  type: string
                  description: Pending, Scheduling, Running, Finished or Failed.
                running:
                  type: integer
                  format: int32
                  description: Members that are running.
                succeeded:
                  type: integer
                  format: int32
                  description: Members that have succeeded.
                failed:
                  type: integer
                  format: int32
                  description: Members that have failed.
                scheduleStartTime:
                  type: string
                  format: date-time
                  description: When scheduling of the gang began.
                occupiedBy:
                  type: string
                  description: The workload that uses the group. gang-extender leaves it as it is.
