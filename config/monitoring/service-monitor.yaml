apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: rackwright
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rackwright
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      scheme: https
      interval: 60s
      scrapeTimeout: 30s
      # Or a host's `namespace` would be replaced by the controller's.
      honorLabels: true
      authorization:
        credentials: {name: rackwright-metrics-reader, key: token}
      # The certificate is self-signed. With --metrics-cert-dir, put `ca` and `serverName` here instead.
      tlsConfig:
        insecureSkipVerify: true
