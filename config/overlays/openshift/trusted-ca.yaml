# OpenShift fills this with the CAs that the cluster trusts, those of its proxy included.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trusted-ca
  labels:
    app.kubernetes.io/name: rackwright
    config.openshift.io/inject-trusted-cabundle: "true"
