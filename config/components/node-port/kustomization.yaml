# Serves the listener of config/ramdisk on one port of every node, which needs no load balancer, and advertises it at
# the address in the overlay's site.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: service.yaml
replacements:
  - source: {kind: ConfigMap, name: site, fieldPath: data.address}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.[name=rackwright].env.[name=RACKWRIGHT_ADVERTISE_URL].value"]
        options: {delimiter: /, index: 2}
  - source: {kind: Service, fieldPath: "spec.ports.[name=boot].nodePort"}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.[name=rackwright].env.[name=RACKWRIGHT_ADVERTISE_URL].value"]
        # An index past the end appends, however many colons an IPv6 address has.
        options: {delimiter: ":", index: 99}
