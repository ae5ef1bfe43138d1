# No lower level allows the node's network.
apiVersion: v1
kind: Namespace
metadata:
  name: rackwright-system
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
