apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rackwright
spec:
  # Unlike minAvailable, this lets a node be drained if there is only one replica.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: rackwright
