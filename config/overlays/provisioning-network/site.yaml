# Your site's values. kustomize copies them to where they are needed, and does not apply this object.
apiVersion: v1
kind: ConfigMap
metadata:
  name: site
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  # The IPv4 address that the labelled node has on the provisioning network, and its interface there.
  address: "192.0.2.2"
  interface: "eth1"
  # "proxy" leaves addresses to the network's own DHCP server. If it has none, write FIRST,LAST of those to give out.
  dhcpRange: "proxy"
