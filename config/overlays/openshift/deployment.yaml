apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright
spec:
  template:
    metadata:
      annotations:
        # It assigns the UID, whatever other constraints the cluster has been given.
        openshift.io/required-scc: restricted-v2
    spec:
      containers:
        - name: rackwright
          env:
            - {name: RACKWRIGHT_IMAGE_CA_BUNDLE, value: /etc/rackwright/trusted-ca}
          volumeMounts:
            - {name: trusted-ca, mountPath: /etc/rackwright/trusted-ca, readOnly: true}
      volumes:
        - {name: trusted-ca, configMap: {name: trusted-ca}}
