# For OpenShift, whose own CRDs stay. Write your address in site.yaml. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rackwright-system
resources:
  - ../../ramdisk
  - site.yaml
  - trusted-ca.yaml
components:
  - ../../components/image-cache
  - ../../components/node-port
patches:
  - path: deployment.yaml
