# For a cluster with the Prometheus Operator. Apply it beside config/default or any of its overlays.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rackwright-system
labels:
  - pairs:
      app.kubernetes.io/name: rackwright
      app.kubernetes.io/component: metrics
resources:
  - reader.yaml
  - service.yaml
  - service-monitor.yaml
  - rules.yaml
configMapGenerator:
  - name: rackwright-dashboard
    files: [rackwright.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      # What Grafana's sidecar looks for.
      labels: {grafana_dashboard: "1"}
