# What config/default made before it had leader election, less its probes and security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright
  namespace: rackwright-system
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: rackwright
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rackwright
    spec:
      containers:
        - name: rackwright
          image: localhost/rackwright:0.1.0
          args: [run, "--health-addr=:9440"]
