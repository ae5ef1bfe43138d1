# These files as a ConfigMap, for config/overlays/provisioning-network.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: rackwright-netboot
    files: [boot.ipxe, proxy.conf, server.conf]
