# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.machine.openshift.io
spec:
  group: machine.openshift.io
  names:
    kind: Machine
    plural: machines
    singular: machine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.labels['machine\.openshift\.io/instance-type']
      name: Type
      type: string
    - jsonPath: .metadata.labels['machine\.openshift\.io/region']
      name: Region
      type: string
    - jsonPath: .metadata.labels['machine\.openshift\.io/zone']
      name: Zone
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.nodeRef.name
      name: Node
      priority: 1
      type: string
    - jsonPath: .spec.providerID
      name: ProviderID
      priority: 1
      type: string
    - jsonPath: .metadata.annotations['machine\.openshift\.io/instance-state']
      name: State
      priority: 1
      type: string
    - jsonPath: .status.errorMessage
      name: Error
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: One Node's claim on a BareMetalHost.
        properties:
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
          status:
            description: The observed state of the Machine.
            properties:
              addresses:
                description: The names and IP addresses for which kubelet certificates are approved.
                items:
                  properties:
                    address:
                      type: string
                    type:
                      enum:
                      - Hostname
                      - InternalIP
                      - ExternalIP
                      - InternalDNS
                      - ExternalDNS
                      type: string
                  required:
                  - address
                  - type
                  type: object
                type: array
              authoritativeAPI:
                enum:
                - MachineAPI
                - ClusterAPI
                - Migrating
                type: string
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
                description: >-
                  Why the Machine has no working host. Such a Machine is the first to go when its
                  set shrinks.
                type: string
              errorReason:
                type: string
              lastUpdated:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                type: string
              nodeRef:
                description: The Node, or the one that it last had.
                properties:
                  apiVersion:
                    type: string
                  fieldPath:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                  uid:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              phase:
                enum:
                - Provisioning
                - Provisioned
                - Running
                - Failed
                - Deleting
                type: string
              providerStatus:
                properties:
                  nodeCluster:
                    default: ""
                    description: >-
                      The guest cluster that `nodeRef` is in, by the UID of its namespace
                      kube-system. Empty for this cluster.
                    type: string
                type: object
            type: object
        required:
        - spec
        title: Machine
        type: object
        x-kubernetes-validations:
        - message: preDrain hooks can only be removed once the Machine is being deleted
          rule: "!has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase != 'Deleting' || !has(self.spec.lifecycleHooks) || !has(self.spec.lifecycleHooks.preDrain) || self.spec.lifecycleHooks.preDrain.all(hook, has(oldSelf.spec.lifecycleHooks) && has(oldSelf.spec.lifecycleHooks.preDrain) && hook in oldSelf.spec.lifecycleHooks.preDrain)"
        - message: preTerminate hooks can only be removed once the Machine is being deleted
          rule: "!has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase != 'Deleting' || !has(self.spec.lifecycleHooks) || !has(self.spec.lifecycleHooks.preTerminate) || self.spec.lifecycleHooks.preTerminate.all(hook, has(oldSelf.spec.lifecycleHooks) && has(oldSelf.spec.lifecycleHooks.preTerminate) && hook in oldSelf.spec.lifecycleHooks.preTerminate)"
    served: true
    storage: true
    subresources:
      status: {}
