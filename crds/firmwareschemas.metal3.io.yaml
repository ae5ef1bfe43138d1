# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: firmwareschemas.metal3.io
spec:
  group: metal3.io
  names:
    kind: FirmwareSchema
    plural: firmwareschemas
    singular: firmwareschema
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The values that BIOS settings may have, shared by hosts that are alike.
        properties:
          spec:
            properties:
              hardwareModel:
                type: string
              hardwareVendor:
                type: string
              schema:
                additionalProperties:
                  properties:
                    allowable_values:
                      items:
                        type: string
                      type: array
                    attribute_type:
                      enum:
                      - Enumeration
                      - String
                      - Integer
                      - Boolean
                      - Password
                      type: string
                    lower_bound:
                      format: int64
                      type: integer
                    max_length:
                      format: int64
                      type: integer
                    min_length:
                      format: int64
                      type: integer
                    read_only:
                      type: boolean
                    unique:
                      description: Whether the value belongs to one server, as a serial number does.
                      type: boolean
                    upper_bound:
                      format: int64
                      type: integer
                  type: object
                description: By the name of the setting.
                type: object
            required:
            - schema
            type: object
        title: FirmwareSchema
        type: object
    served: true
    storage: true
