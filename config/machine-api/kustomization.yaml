# config/default, with MachineSets and Machines. Install crds/machine-api first. Not for OpenShift, which has its own.
# To install disk images too, name ../ramdisk, ../overlays/kubernetes or ../overlays/provisioning-network in place of
# ../default.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rackwright-system
resources:
  - ../default
  - rbac.yaml
patches:
  - path: deployment.yaml
