# No rule needs the per-host labels. Gauges are aggregated, so that an alert is the same whichever replica leads.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rackwright
spec:
  groups:
    - name: rackwright
      rules:
        - alert: RackwrightNotManaging
          # Only a leader that has listed the hosts reports them.
          expr: absent(rackwright_hosts)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica that Prometheus reaches is managing hosts. Look at the pods' logs and /readyz.
        - alert: RackwrightSeveralLeaders
          expr: sum(rackwright_leader) > 1
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value }} replicas are managing hosts. Turn on leader election, or run only one."
        - alert: RackwrightReplicaDown
          expr: up{job="rackwright-metrics"} == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The replica {{ $labels.pod }} cannot be scraped."
        - alert: RackwrightPassesFailing
          expr: >-
            sum(rate(metal3_reconcile_error_total{job="rackwright-metrics"}[10m]))
            / sum(rate(controller_runtime_reconcile_total{job="rackwright-metrics"}[10m])) > 0.1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: More than a tenth of the passes are cut short, mostly by the API server. The log has the cause.
        - alert: RackwrightHostsInError
          expr: sum by (error_type) (rackwright_hosts{error_type!="none"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Hosts with {{ $labels.error_type }}: {{ $value }}. Their status.errorMessage says what to do."
        - alert: RackwrightHostsInConflict
          expr: max(rackwright_hosts_in_conflict) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Hosts that name another host's server: {{ $value }}."
        - alert: RackwrightHostStuck
          expr: >-
            max by (state) (rackwright_state_longest_stay_seconds{state!~"unmanaged|available|.*provisioned"})
            > 3 * 3600
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "A host has been {{ $labels.state }} for over three hours. Its condition Progressing says why."
        - alert: RackwrightDeletedWithoutCleanup
          expr: >-
            sum(increase(metal3_delete_without_deprovisioning_total{job="rackwright-metrics"}[1h]))
            + sum(increase(metal3_delete_without_powering_off_total{job="rackwright-metrics"}[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: A deleted host's server may still be running. The event DeletedWithoutCleanup names it.
        - alert: RackwrightBmcRequestsFailing
          expr: >-
            sum by (protocol) (rate(rackwright_bmc_request_duration_seconds_count{result="failed"}[10m]))
            / sum by (protocol) (rate(rackwright_bmc_request_duration_seconds_count[10m])) > 0.25
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "More than a quarter of the {{ $labels.protocol }} requests fail. Check the BMCs' network."
        - alert: RackwrightImageCacheFull
          # A cache that is merely at its limit is doing its job.
          expr: sum(increase(rackwright_image_cache_full_total[30m])) > 0
          labels: {severity: warning}
          annotations:
            summary: An image found no room. Raise --image-cache-size, or enlarge the cache's volume.
