# Teams' queues. Without this CRD, or with no GangQueue, nothing is limited or reclaimed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gangqueues.gang-extender.io
spec:
  group: gang-extender.io
  scope: Cluster
  names:
    kind: GangQueue
    plural: gangqueues
    singular: gangqueue
    shortNames: [gq]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent}
        - {name: Guarantee, type: string, jsonPath: .spec.guarantee}
        - {name: Limit, type: string, jsonPath: .spec.limit}
        - {name: Borrowed, type: string, jsonPath: .status.borrowed}
        - {name: Waiting, type: integer, jsonPath: .status.waiting}
        - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - name: Overcommitted
          type: string
          priority: 1
          jsonPath: '.status.conditions[?(@.type=="Overcommitted")].status'
        - {name: Used, type: string, priority: 1, jsonPath: .status.used}
        - {name: Namespaces, type: string, priority: 1, jsonPath: .spec.namespaces}
      schema:
        openAPIV3Schema:
          type: object
          description: A team's share of the cluster. It covers the pods of the namespaces that it lists.
          x-kubernetes-validations:
            - rule: "!has(self.spec) || !has(self.spec.parent) || self.spec.parent != self.metadata.name"
              message: spec.parent is the queue itself
          properties:
            spec:
              type: object
              description: Whose queue it is, and what it gets.
              properties:
                parent:
                  type: string
                  maxLength: 253
                  pattern: '^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$'
                  description: >-
                    The GangQueue above this one, whose limit also holds. Only a queue with no
                    children runs work.
                namespaces:
                  type: array
                  x-kubernetes-list-type: set
                  description: >-
                    The namespaces whose pods belong to it. "*" catches those that no queue lists.
                    Where several queues list one, the label gang-extender.io/queue on the pod or
                    its PodGroup chooses.
                  items:
                    type: string
                    maxLength: 63
                    pattern: '^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$'
                guarantee:
                  description: What it can always get. This is lent while idle, and reclaimed by eviction.
                  <<: &amounts
                    type: object
                    maxProperties: 64
                    x-kubernetes-validations:
                      - rule: >-
                          self.all(name, name in ['cpu', 'memory', 'pods', 'ephemeral-storage']
                          || name.startsWith('hugepages-')
                          || (name.contains('/') && !name.startsWith('requests.')
                          && !name.startsWith('limits.') && !name.startsWith('count/')))
                        message: name each resource as a pod requests it, such as cpu or nvidia.com/gpu
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      minimum: 0
                      # A quantity: a number, then a binary suffix, a decimal one or an exponent.
                      pattern: '^\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$'
                limit:
                  description: What it may use at most. A resource that is not named has no limit.
                  <<: *amounts
                weight:
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
                  description: Its share of what is beyond the guarantees, against its siblings'. Absent means 1.
                minRuntime:
                  type: string
                  maxLength: 32
                  pattern: '^(0|((\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h))+)$'
                  description: Its work is not reclaimed before it has run this long, such as 10m or 1h30m.
                pools:
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  description: A guarantee and a limit on some of the nodes, such as those of one GPU model.
                  items:
                    type: object
                    required: [name, nodeSelector]
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                        description: What messages call it.
                      nodeSelector:
                        type: object
                        minProperties: 1
                        additionalProperties: {type: string, maxLength: 63}
                        description: The pool is the nodes that have all these labels.
                      guarantee:
                        description: What the queue can always get on these nodes.
                        <<: *amounts
                      limit:
                        description: What the queue may use at most on these nodes.
                        <<: *amounts
            status:
              type: object
              description: Written by the active extender. A parent's figures include its children's.
              properties:
                used:
                  type: object
                  additionalProperties: {type: string}
                  description: What its pods take, and what is reserved for them.
                borrowed:
                  type: object
                  additionalProperties: {type: string}
                  description: What it uses beyond its guarantee.
                waiting:
                  type: integer
                  format: int32
                  description: Gangs and ordinary pods that wait for room or for a limit.
                pastUse:
                  type: object
                  description: Its use beyond its guarantee over time, which counts towards its share.
                  properties:
                    average:
                      type: object
                      additionalProperties: {type: number}
                      description: The average up to `at`, with cpu in millicores.
                    at:
                      type: number
                      description: When that use last changed, in Unix seconds.
                    since:
                      type: object
                      additionalProperties: {type: string}
                      description: That use from then on.
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  description: >-
                    Valid is False if the queue has a fault. Overcommitted is True if its
                    guarantee and others' cannot all be kept at once.
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
