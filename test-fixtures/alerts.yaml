# Cases for `promtool test rules`. rules.json is the spec of config/monitoring/rules.yaml.
rule_files: [rules.json]
tests:
  - name: a change of leader, a standby, a passing error and a cache at its limit raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="rackwright-metrics",pod="a"}', values: 1x10 0x3 1x50}
      - {series: 'up{job="another"}', values: 0x60}
      - {series: 'rackwright_leader{pod="a"}', values: 1x10 0x50}
      - {series: 'rackwright_leader{pod="b"}', values: 0x9 1x51}
      - {series: 'rackwright_hosts{pod="a",state="available",error_type="none"}', values: 9x10 stale}
      - {series: 'rackwright_hosts{pod="b",state="available",error_type="none"}', values: _x13 9x50}
      - {series: 'rackwright_hosts{pod="b",state="available",error_type="RegistrationError"}', values: _x13 1x10 0x40}
      - {series: rackwright_hosts_in_conflict, values: 1x10 0x50}
      - {series: 'rackwright_state_longest_stay_seconds{state="available"}', values: 90000+60x60}
      - {series: 'rackwright_state_longest_stay_seconds{state="provisioned"}', values: 90000+60x60}
      - {series: 'rackwright_state_longest_stay_seconds{state="externally provisioned"}', values: 90000+60x60}
      - {series: 'rackwright_state_longest_stay_seconds{state="provisioning"}', values: 0+60x60}
      - {series: 'metal3_reconcile_error_total{job="rackwright-metrics"}', values: 0+1x60}
      - {series: 'controller_runtime_reconcile_total{job="rackwright-metrics"}', values: 0+100x60}
      - {series: 'metal3_delete_without_deprovisioning_total{job="rackwright-metrics"}', values: 3x60}
      - {series: 'metal3_delete_without_powering_off_total{job="rackwright-metrics"}', values: 0x60}
      - {series: 'rackwright_bmc_request_duration_seconds_count{protocol="redfish",result="answered"}', values: 0+98x60}
      - {series: 'rackwright_bmc_request_duration_seconds_count{protocol="redfish",result="failed"}', values: 0+2x60}
      - {series: 'rackwright_bmc_request_duration_seconds_count{protocol="ipmi",result="failed"}', values: 0x60}
      - {series: rackwright_image_cache_full_total, values: 2x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: the troubles of a Metal3 beside us raise nothing
    interval: 1m
    input_series:
      - {series: 'rackwright_hosts{state="available",error_type="none"}', values: 9x60}
      - {series: 'controller_runtime_reconcile_total{job="rackwright-metrics"}', values: 0+100x60}
      - {series: 'metal3_reconcile_error_total{job="rackwright-metrics"}', values: 0x60}
      - {series: 'metal3_delete_without_deprovisioning_total{job="rackwright-metrics"}', values: 0x60}
      - {series: 'metal3_delete_without_powering_off_total{job="rackwright-metrics"}', values: 0x60}
      - {series: 'metal3_reconcile_error_total{job="another"}', values: 0+50x60}
      - {series: 'metal3_delete_without_deprovisioning_total{job="another"}', values: 0+1x60}
      - {series: 'metal3_delete_without_powering_off_total{job="another"}', values: 0+1x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: nobody leads
    interval: 1m
    input_series:
      - {series: 'up{job="rackwright-metrics",pod="a"}', values: 0x20}
      - {series: 'rackwright_leader{pod="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: RackwrightNotManaging, eval_time: 4m, exp_alerts: []}
      - alertname: RackwrightNotManaging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica that Prometheus reaches is managing hosts. Look at the pods' logs and /readyz.
      - alertname: RackwrightReplicaDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: rackwright-metrics, pod: a}
            exp_annotations: {summary: The replica a cannot be scraped.}

  - name: an error outlasts a change of leader
    interval: 1m
    input_series:
      - {series: 'rackwright_hosts{pod="a",state="inspecting",error_type="InspectionError"}', values: 2x9 stale}
      - {series: 'rackwright_hosts{pod="b",state="inspecting",error_type="InspectionError"}', values: _x10 2x20}
    alert_rule_test:
      - alertname: RackwrightHostsInError
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, error_type: InspectionError}
            exp_annotations: {summary: "Hosts with InspectionError: 2. Their status.errorMessage says what to do."}

  - name: everything else goes wrong
    interval: 1m
    input_series:
      - {series: 'rackwright_leader{pod="a"}', values: 1x30}
      - {series: 'rackwright_leader{pod="b"}', values: 1x30}
      - {series: rackwright_hosts_in_conflict, values: 1x30}
      - {series: 'rackwright_state_longest_stay_seconds{state="deprovisioning"}', values: 10000+60x30}
      - {series: 'metal3_reconcile_error_total{job="rackwright-metrics"}', values: 0+20x30}
      - {series: 'controller_runtime_reconcile_total{job="rackwright-metrics"}', values: 0+100x30}
      - {series: 'controller_runtime_reconcile_total{job="another"}', values: 0+9000x30}
      - {series: 'metal3_delete_without_deprovisioning_total{job="rackwright-metrics"}', values: 0x30}
      - {series: 'metal3_delete_without_powering_off_total{job="rackwright-metrics"}', values: 0x10 1x20}
      - {series: 'rackwright_bmc_request_duration_seconds_count{protocol="redfish",result="answered"}', values: 0+900x30}
      - {series: 'rackwright_bmc_request_duration_seconds_count{protocol="ipmi",result="answered"}', values: 0+6x30}
      - {series: 'rackwright_bmc_request_duration_seconds_count{protocol="ipmi",result="failed"}', values: 0+4x30}
      - {series: rackwright_image_cache_full_total, values: 0x10 1x20}
    alert_rule_test:
      - alertname: RackwrightSeveralLeaders
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "2 replicas are managing hosts. Turn on leader election, or run only one."}
      - alertname: RackwrightPassesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than a tenth of the passes are cut short, mostly by the API server. The log has the cause.
      - alertname: RackwrightHostsInConflict
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Hosts that name another host's server: 1."}
      - alertname: RackwrightHostStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, state: deprovisioning}
            exp_annotations:
              summary: A host has been deprovisioning for over three hours. Its condition Progressing says why.
      - alertname: RackwrightDeletedWithoutCleanup
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A deleted host's server may still be running. The event DeletedWithoutCleanup names it.
      - alertname: RackwrightBmcRequestsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, protocol: ipmi}
            exp_annotations: {summary: More than a quarter of the ipmi requests fail. Check the BMCs' network.}
      - alertname: RackwrightImageCacheFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "An image found no room. Raise --image-cache-size, or enlarge the cache's volume."}
