# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hostupdatepolicies.metal3.io
spec:
  group: metal3.io
  names:
    kind: HostUpdatePolicy
    plural: hostupdatepolicies
    singular: hostupdatepolicy
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: When the firmware of the host of the same name may be changed.
        properties:
          spec:
            properties:
              firmwareSettings:
                description: >-
                  With `onReboot`, BIOS settings are also applied when a provisioned host is
                  rebooted.
                enum:
                - onPreparing
                - onReboot
                type: string
              firmwareUpdates:
                description: With `onReboot`, firmware is also flashed when a provisioned host is rebooted.
                enum:
                - onPreparing
                - onReboot
                type: string
            type: object
          status:
            type: object
        title: HostUpdatePolicy
        type: object
    served: true
    storage: true
