# What the controller's service account asks of the API server: its writes with their bodies, and its reads.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - level: Request
    users: ["system:serviceaccount:rackwright-system:rackwright"]
    verbs: [create, update, patch, delete, deletecollection, get, list]
