# Bounds the image cache of config/ramdisk. It stays on the node's disk, as a new cluster often has no StorageClass.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: deployment.yaml
