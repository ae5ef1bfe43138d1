# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dataimages.metal3.io
spec:
  group: metal3.io
  names:
    kind: DataImage
    plural: dataimages
    singular: dataimage
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          An ISO that the provisioned host of the same name gets as a CD when it is next
          started.
        properties:
          spec:
            properties:
              url:
                description: Where the BMC fetches the ISO.
                type: string
            required:
            - url
            type: object
          status:
            properties:
              attachedImage:
                description: What is in the drive.
                properties:
                  url:
                    type: string
                required:
                - url
                type: object
              error:
                properties:
                  count:
                    description: Failures in a row.
                    format: int64
                    type: integer
                  message:
                    type: string
                required:
                - count
                - message
                type: object
              lastReconciled:
                description: When this status last changed.
                format: date-time
                type: string
            type: object
        title: DataImage
        type: object
    served: true
    storage: true
    subresources:
      status: {}
