# Prometheus scrapes as this account, whose token is good for reading metrics and little else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rackwright-metrics-reader
---
apiVersion: v1
kind: Secret
metadata:
  name: rackwright-metrics-reader
  annotations:
    kubernetes.io/service-account.name: rackwright-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rackwright-metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackwright-metrics-reader
subjects:
  - kind: ServiceAccount
    name: rackwright-metrics-reader
    namespace: rackwright-system
