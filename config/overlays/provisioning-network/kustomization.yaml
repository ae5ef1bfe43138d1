# For servers that boot from the network: the controller and dnsmasq, in the network of one node. Label that node
# rackwright.dev/provisioning-network=true, and write your values in site.yaml. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rackwright-system
resources:
  - ../../ramdisk
  - ../../netboot
  - site.yaml
components:
  - ../../components/image-cache
configMapGenerator:
  - name: rackwright-netboot
    behavior: merge
    files: [dnsmasq.sh]
    options:
      labels: {app.kubernetes.io/name: rackwright}
patches:
  - path: deployment.yaml
  - path: namespace.yaml
  - patch: "{$patch: delete, apiVersion: v1, kind: Service, metadata: {name: rackwright}}"
replacements:
  - source: {kind: ConfigMap, name: site, fieldPath: data.address}
    targets:
      - select: {kind: Deployment}
        fieldPaths:
          - spec.template.spec.containers.[name=rackwright].env.[name=RACKWRIGHT_LISTEN].value
          - spec.template.spec.containers.[name=rackwright].env.[name=RACKWRIGHT_HTTP_LISTEN].value
          - spec.template.spec.containers.[name=dnsmasq].env.[name=HTTP_LISTEN].value
        options: {delimiter: ":", index: 0}
  - source: {kind: ConfigMap, name: site, fieldPath: data.interface}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.[name=dnsmasq].env.[name=INTERFACE].value"]
  - source: {kind: ConfigMap, name: site, fieldPath: data.dhcpRange}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.[name=dnsmasq].env.[name=DHCP_RANGE].value"]
  - source: {kind: Deployment, fieldPath: "spec.template.spec.containers.[name=rackwright].image"}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.[name=dnsmasq].image"]
