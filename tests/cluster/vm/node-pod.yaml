apiVersion: v1
kind: ServiceAccount
metadata: {name: default}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Pod
metadata:
  name: tenant
  # Keeps the pod's last status for the test to read.
  finalizers: [example.com/witness]
spec:
  nodeName: worker-0
  hostNetwork: true
  terminationGracePeriodSeconds: 120
  containers:
  - name: main
    image: localhost/busybox:lab
    imagePullPolicy: Never
    command: [/bin/sh, -c, 'trap "printf farewell >/dev/termination-log; exit" TERM; sleep 86400 & wait']
