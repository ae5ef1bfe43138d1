# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinesets.machine.openshift.io
spec:
  group: machine.openshift.io
  names:
    kind: MachineSet
    plural: machinesets
    singular: machineset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.availableReplicas
      name: Available
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.errorMessage
      name: Error
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Keeps a number of like Machines.
        properties:
          spec:
            description: The wanted Machines.
            properties:
              authoritativeAPI:
                description: ClusterAPI pauses the set.
                enum:
                - MachineAPI
                - ClusterAPI
                - Migrating
                type: string
              deletePolicy:
                description: >-
                  Which Machines go after those that are marked for deletion or have an error.
                  Random when unset.
                enum:
                - Random
                - Newest
                - Oldest
                type: string
              minReadySeconds:
                description: How long a Node must be Ready before its Machine counts as available.
                format: int32
                maximum: 2147483647.0
                minimum: 0.0
                type: integer
              replicas:
                default: 1
                format: int32
                maximum: 100000.0
                minimum: 0.0
                type: integer
              selector:
                description: >-
                  Which Machines count. It must match the template's labels, and cannot be
                  changed.
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: the selector cannot be changed
                  rule: self == oldSelf
              template:
                description: For new Machines. Those that exist are not changed.
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  spec:
                    description: The wanted state of the Machine.
                    properties:
                      authoritativeAPI:
                        description: ClusterAPI pauses the Machine.
                        enum:
                        - MachineAPI
                        - ClusterAPI
                        - Migrating
                        type: string
                      lifecycleHooks:
                        description: Each holds up a step of the Machine's deletion until it is removed.
                        properties:
                          preDrain:
                            items:
                              properties:
                                name:
                                  maxLength: 256
                                  minLength: 3
                                  type: string
                                owner:
                                  description: Who will remove it.
                                  maxLength: 512
                                  minLength: 3
                                  type: string
                              required:
                              - name
                              - owner
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          preTerminate:
                            items:
                              properties:
                                name:
                                  maxLength: 256
                                  minLength: 3
                                  type: string
                                owner:
                                  description: Who will remove it.
                                  maxLength: 512
                                  minLength: 3
                                  type: string
                              required:
                              - name
                              - owner
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        type: object
                      metadata:
                        description: Labels and annotations for the Node.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      providerID:
                        description: Set by the controller once the host is provisioned.
                        type: string
                      providerSpec:
                        properties:
                          value:
                            description: "A BareMetalMachineProviderSpec: image or customDeploy, userData and hostSelector."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      taints:
                        description: Taints for the Node.
                        items:
                          properties:
                            effect:
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              type: string
                            timeAdded:
                              type: string
                            value:
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        type: array
                    type: object
                type: object
            required:
            - selector
            type: object
          status:
            description: The Machines that there are.
            properties:
              authoritativeAPI:
                enum:
                - MachineAPI
                - ClusterAPI
                - Migrating
                type: string
              availableReplicas:
                description: Those whose Node has been Ready for `minReadySeconds`.
                format: int64
                type: integer
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      description: >-
                        Time is a wrapper around time.Time which supports correct marshaling to YAML
                        and JSON.  Wrappers are provided for many of the factory methods that the time
                        package offers.
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    severity:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              errorMessage:
                type: string
              errorReason:
                type: string
              fullyLabeledReplicas:
                description: Those with every label of the template.
                format: int64
                type: integer
              labelSelector:
                description: The selector as text.
                type: string
              observedGeneration:
                format: int64
                type: integer
              readyReplicas:
                description: Those whose Node is Ready.
                format: int64
                type: integer
              replicas:
                description: Machines that are not being deleted, failed ones included.
                format: int64
                type: integer
            required:
            - replicas
            type: object
        required:
        - spec
        title: MachineSet
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.labelSelector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
