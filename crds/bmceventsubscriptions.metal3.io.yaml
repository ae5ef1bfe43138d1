# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bmceventsubscriptions.metal3.io
spec:
  group: metal3.io
  names:
    kind: BMCEventSubscription
    plural: bmceventsubscriptions
    shortNames:
    - bes
    - bmcevent
    singular: bmceventsubscription
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.error
      name: Error
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Has a host's BMC send its Redfish events to a URL.
        properties:
          spec:
            properties:
              context:
                description: Text that the BMC adds to each event.
                type: string
              destination:
                description: The URL that gets the events. It needs a path, if only `/`.
                type: string
              hostName:
                description: The BareMetalHost, in the same namespace.
                type: string
              httpHeadersRef:
                description: >-
                  Secret in the same namespace. Each key is an HTTP header that the BMC sends
                  along.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            type: object
            x-kubernetes-validations:
            - message: hostName is required
              rule: has(self.hostName) && size(self.hostName) > 0
            - message: destination must be a URL with a path, if only /
              rule: >-
                has(self.destination) &&
                self.destination.matches(r'^[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#\s]+/')
            - message: a subscription cannot be changed; delete it and create another
              rule: self == oldSelf
          status:
            properties:
              error:
                description: What is wrong and what to change.
                type: string
              subscriptionID:
                description: The BMC's name for the subscription.
                type: string
            type: object
        title: Subscription
        type: object
    served: true
    storage: true
    subresources:
      status: {}
