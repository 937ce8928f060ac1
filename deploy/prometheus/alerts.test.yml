# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an idle beamline with an abandoned run and no watched folder raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="sasstream"}', values: 1x20}
      - {series: 'process_start_time_seconds{job="sasstream"}', values: 5x10 9x9}
      - {series: sasstream_healthy, values: 1x20}
      - {series: sasstream_valid, values: 1x20}
      - {series: sasstream_storage_free_bytes, values: 5e10x20}
      - {series: sasstream_counting, values: 1x20}
      - {series: 'sasstream_reason{reason="no_signal"}', values: 1x20}
      - {series: sasstream_batches_total, values: 7x20}
      - {series: 'sasstream_rejected_total{cause="file"}', values: 2x20}
      - {series: sasstream_skipped_batches_total, values: 2x20}
      - {series: sasstream_solver_failures_total, values: 9x20}
      - {series: sasstream_last_scan_timestamp_seconds, values: 0x20}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[20m])", eval_time: 20m, exp_samples: []}

  - name: each fault raises its alert, and none before the fault
    interval: 1m
    input_series:
      - {series: 'up{job="sasstream"}', values: 1x10 0x9}
      - {series: 'process_start_time_seconds{job="sasstream"}', values: 5x10 6+1x9}
      - {series: sasstream_healthy, values: 1x10 0x9}
      - {series: sasstream_valid, values: 1x10 0x9}
      - {series: sasstream_storage_free_bytes, values: 5e10x10 5e8x9}
      - {series: sasstream_counting, values: 1x20}
      - {series: 'sasstream_reason{reason="collecting"}', values: 1x10 0x9}
      - {series: 'sasstream_reason{reason="misfit"}', values: 0x10 1x9}
      - {series: sasstream_batches_total, values: 0+60x20}
      - {series: 'sasstream_rejected_total{cause="file"}', values: 0x10 1+1x9}
      - {series: sasstream_skipped_batches_total, values: 0x10 1+1x9}
      - {series: sasstream_solver_failures_total, values: 0x10 1+1x9}
      - {series: sasstream_last_scan_timestamp_seconds, values: 1+60x10 601x9}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[10m])", eval_time: 10m, exp_samples: []}
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SasstreamDown"}', value: 1}
          - {labels: '{alertname="SasstreamStalled"}', value: 1}
          - {labels: '{alertname="SasstreamDiskLow"}', value: 1}
          - {labels: '{alertname="SasstreamRestarting"}', value: 1}
          - {labels: '{alertname="SasstreamStopContradicted"}', value: 1}
          - {labels: '{alertname="SasstreamRunInTrouble"}', value: 1}
          - {labels: '{alertname="SasstreamInputRefused"}', value: 1}
          - {labels: '{alertname="SasstreamBatchesMissing"}', value: 1}
          - {labels: '{alertname="SasstreamFitsFailing"}', value: 1}
          - {labels: '{alertname="SasstreamFolderUnread"}', value: 1}
    alert_rule_test:
      - alertname: SasstreamRunInTrouble
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, reason: misfit}
            exp_annotations: {summary: "Beam is going to a run that cannot stop: misfit."}
