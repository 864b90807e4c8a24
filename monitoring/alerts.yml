# Prometheus alert rules for Runlens. Each store needs a scrape job of its own, whose name starts with runlens.
# Every node of one log gives the same figures for runs, sources and notifications, hence the max. Rules name the labels
# that they keep, since nodes may differ in others than instance, such as pod.
groups:
  - name: runlens-runs
    rules:
      - record: process:runlens_runs_failed:1h
        expr: >-
          max by (job, process) (sum without (status, window)
          (runlens_runs_finished{window="1h", status=~"Failed|Timeout|Partially Completed"}))
      - record: process:runlens_runs_judged:1h
        expr: >-
          max by (job, process) (sum without (status, window)
          (runlens_runs_finished{window="1h", status!="Cancelled"}))
      - alert: RunlensProcessFailing
        expr: process:runlens_runs_failed:1h / process:runlens_runs_judged:1h > 0.5 and process:runlens_runs_failed:1h >= 3
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the runs of {{ $labels.process }} failed in the last hour.'
      - alert: RunlensApprovalWaiting
        expr: max by (job, process) (runlens_runs_awaiting_approval) > 0
        for: 4h
        labels: { severity: info }
        annotations:
          summary: '{{ $labels.process }} has had an approval waiting for 4 hours.'
      - alert: RunlensRunInDoubt
        expr: max by (job, process) (runlens_runs_in_doubt) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A run of {{ $labels.process }} waits for an operator to settle a side effect.'
      - alert: RunlensRunLost
        expr: max by (job, process) (runlens_runs_lost) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A run of {{ $labels.process }} has stopped sending heartbeats.'
      - alert: RunlensSourceStale
        expr: max by (job, source) (runlens_source_stale) == 1
        # A new source is stale until its first sync ends.
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'Runs of the source {{ $labels.source }} may be missing. runlens sources says why.'
      - alert: RunlensNotificationFailing
        expr: max by (job, notification) (runlens_notification_failing) == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: 'The notification {{ $labels.notification }} cannot be delivered. get_project_state says why.'
      - alert: RunlensNotificationAbandoned
        expr: max by (job, notification) (runlens_notification_abandoned) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Messages of the notification {{ $labels.notification }} were given up in the last day.'

  - name: runlens-service
    rules:
      - alert: RunlensDown
        expr: max by (job) (up{job=~"runlens.*"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No node of {{ $labels.job }} answers: it is down, cannot reach its log, or refuses the token that scrapes it.'
      - alert: RunlensNodeDown
        expr: up{job=~"runlens.*"} == 0 and on (job) max by (job) (up) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} does not answer, though other nodes do.'
      - alert: RunlensViewsLagging
        expr: max by (job) (runlens_view_lag_events) > 1000
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: 'Views of {{ $labels.job }} are behind the log. runlens_view_lag_events says on which node.'
      - alert: RunlensCallsFailing
        expr: sum by (job) (increase(runlens_requests_total{outcome="failed"}[10m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: 'Calls to {{ $labels.job }} end in faults. The log of the node has the cause.'
      - alert: RunlensCallsSlow
        # Those left out wait on purpose, or move or read whole files.
        expr: >-
          max by (job, operation) (histogram_quantile(0.95, sum without (interface) (rate(runlens_request_duration_seconds_bucket{
          operation!~"wait_process_run|watch_process_runs|purge_run_logs|verify_store|rebuild_views|export_run|import_.*"}[10m])))) > 2.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.operation }} is slow on a node of {{ $labels.job }}.'
