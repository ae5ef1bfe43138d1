# Needs crds/machine-api and --machine-api: see docs/machines.md. Then: oc scale machineset workers --replicas=3
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: workers
spec:
  replicas: 0
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-machineset: workers
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: example
        machine.openshift.io/cluster-api-machineset: workers
    spec:
      # For the Node.
      metadata:
        labels:
          node-role.kubernetes.io/worker: ""
      providerSpec:
        value:
          image:
            url: https://images.example/node.qcow2
            checksum: https://images.example/SHA256SUMS
          # Must make the server join the cluster.
          userData:
            name: worker-user-data
          hostSelector:
            matchLabels:
              role: worker
