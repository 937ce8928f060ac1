# A beamline without beam is healthy, so no rule fires on silence alone.
groups:
  - name: sasstream
    rules:
      - alert: SasstreamDown
        expr: up{job="sasstream"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No daemon answers, so exposures take their longest time."}

      - alert: SasstreamStalled
        expr: sasstream_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The daemon is stalled; /healthz says where."}

      - alert: SasstreamDiskLow
        expr: sasstream_storage_free_bytes < 1e9
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Under 1 GB is left for the journals. A full disk ends the daemon."}

      - alert: SasstreamRestarting
        expr: changes(process_start_time_seconds{job="sasstream"}[15m]) >= 3
        labels: {severity: warning}
        annotations: {summary: "The daemon keeps restarting; see its log."}

      - alert: SasstreamStopContradicted
        expr: sasstream_valid == 0
        labels: {severity: warning}
        annotations: {summary: "Later data contradict the newest run's stop."}

      - alert: SasstreamRunInTrouble
        expr: sasstream_reason{reason=~"misfit|drift|out_of_range|no_signal"} == 1 and on (job, instance) sasstream_counting == 1 and on (job, instance) rate(sasstream_batches_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Beam is going to a run that cannot stop: {{ $labels.reason }}."}

      - alert: SasstreamInputRefused
        expr: increase(sasstream_rejected_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Input was refused ({{ $labels.cause }}); the log says why."}

      - alert: SasstreamBatchesMissing
        expr: increase(sasstream_skipped_batches_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A producer's batches were lost, or came out of order."}

      - alert: SasstreamFitsFailing
        expr: increase(sasstream_solver_failures_total[5m]) >= 3
        labels: {severity: warning}
        annotations: {summary: "Fits are failing; see the log."}

      - alert: SasstreamFolderUnread
        expr: time() - (sasstream_last_scan_timestamp_seconds > 0) > 120
        labels: {severity: warning}
        annotations: {summary: "The watched folder has not been scanned for two minutes."}
