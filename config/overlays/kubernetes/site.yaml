# Your site's values. kustomize copies them to where they are needed, and does not apply this object.
apiVersion: v1
kind: ConfigMap
metadata:
  name: site
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  # Where servers and BMCs reach any node: a virtual IP, a node's own, or a name. IPv6 goes in brackets.
  address: "rackwright.example"
