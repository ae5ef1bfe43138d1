# For plain Kubernetes. Write your address in site.yaml. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rackwright-system
resources:
  - ../../ramdisk
  - site.yaml
components:
  - ../../components/image-cache
  - ../../components/node-port
