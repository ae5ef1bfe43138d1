apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright
spec:
  template:
    spec:
      containers:
        - name: rackwright
          env:
            - {name: RACKWRIGHT_MACHINE_API, value: "true"}
            # Who may ask for a new kubelet's certificate. This is kubeadm's group.
            - {name: RACKWRIGHT_BOOTSTRAP_GROUP, value: "system:bootstrappers:kubeadm:default-node-token"}
