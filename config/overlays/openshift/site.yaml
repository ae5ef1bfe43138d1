# Your site's values. kustomize copies them to where they are needed, and does not apply this object.
apiVersion: v1
kind: ConfigMap
metadata:
  name: site
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  # The cluster's ingress virtual IP, or another address at which servers and BMCs reach a node. IPv6 goes in brackets.
  address: "rackwright.example"
