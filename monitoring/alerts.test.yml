# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: Most runs failing fires once for all nodes; few runs, a low rate and earlier failures do not
    interval: 1m
    input_series:
      - series: 'runlens_runs_finished{instance="a", process="deploy", status="Failed", window="1h"}'
        values: 2x20
      - series: 'runlens_runs_finished{instance="a", process="deploy", status="Timeout", window="1h"}'
        values: 1x20
      - series: 'runlens_runs_finished{instance="a", process="deploy", status="Completed", window="1h"}'
        values: 1x20
      - series: 'runlens_runs_finished{instance="a", process="deploy", status="Cancelled", window="1h"}'
        values: 9x20
      - series: 'runlens_runs_finished{instance="b", process="deploy", status="Failed", window="1h"}'
        values: 3x20
      - series: 'runlens_runs_finished{instance="b", process="deploy", status="Completed", window="1h"}'
        values: 1x20
      - series: 'runlens_runs_finished{instance="a", process="rare", status="Failed", window="1h"}'
        values: 2x20
      - series: 'runlens_runs_finished{instance="b", process="rare", status="Failed", window="1h"}'
        values: 2x20
      - series: 'runlens_runs_finished{instance="a", process="busy", status="Failed", window="1h"}'
        values: 10x20
      - series: 'runlens_runs_finished{instance="a", process="busy", status="Completed", window="1h"}'
        values: 90x20
      - series: 'runlens_runs_finished{instance="a", process="earlier", status="Failed", window="24h"}'
        values: 500x20
      - series: 'runlens_runs_finished{instance="a", process="earlier", status="Failed", window="1h"}'
        values: 0x20
    alert_rule_test:
      - { eval_time: 9m, alertname: RunlensProcessFailing, exp_alerts: [] }
      - eval_time: 11m
        alertname: RunlensProcessFailing
        exp_alerts:
          - exp_labels: { process: deploy, severity: warning }
            exp_annotations:
              summary: '75% of the runs of deploy failed in the last hour.'

  - name: An approval that stays
    interval: 1m
    input_series:
      - series: 'runlens_runs_awaiting_approval{instance="a", process="one"}'
        values: 1x250
      - series: 'runlens_runs_awaiting_approval{instance="a", process="brief"}'
        values: 1 1 0x250
    alert_rule_test:
      - { eval_time: 239m, alertname: RunlensApprovalWaiting, exp_alerts: [] }
      - eval_time: 241m
        alertname: RunlensApprovalWaiting
        exp_alerts:
          - exp_labels: { process: one, severity: info }
            exp_annotations:
              summary: 'one has had an approval waiting for 4 hours.'

  - name: A side effect in doubt, once for nodes with labels of their own
    interval: 1m
    input_series:
      - series: 'runlens_runs_in_doubt{instance="a", process="one"}'
        values: 1x10
      - series: 'runlens_runs_in_doubt{instance="b", pod="worker-1", process="one"}'
        values: 1x10
      - series: 'runlens_runs_in_doubt{instance="a", process="brief"}'
        values: 1 1 0x10
    alert_rule_test:
      - { eval_time: 4m, alertname: RunlensRunInDoubt, exp_alerts: [] }
      - eval_time: 6m
        alertname: RunlensRunInDoubt
        exp_alerts:
          - exp_labels: { process: one, severity: warning }
            exp_annotations:
              summary: 'A run of one waits for an operator to settle a side effect.'

  - name: A lost run
    interval: 1m
    input_series:
      - series: 'runlens_runs_lost{instance="a", process="one"}'
        values: 1x10
      - series: 'runlens_runs_lost{instance="a", process="brief"}'
        values: 1 1 0x10
    alert_rule_test:
      - { eval_time: 4m, alertname: RunlensRunLost, exp_alerts: [] }
      - eval_time: 6m
        alertname: RunlensRunLost
        exp_alerts:
          - exp_labels: { process: one, severity: warning }
            exp_annotations:
              summary: 'A run of one has stopped sending heartbeats.'

  - name: A source that stays stale
    interval: 1m
    input_series:
      - series: 'runlens_source_stale{instance="a", source="one"}'
        values: 1x40
      - series: 'runlens_source_stale{instance="a", source="brief"}'
        values: 1 1 0x40
    alert_rule_test:
      - { eval_time: 29m, alertname: RunlensSourceStale, exp_alerts: [] }
      - eval_time: 31m
        alertname: RunlensSourceStale
        exp_alerts:
          - exp_labels: { source: one, severity: warning }
            exp_annotations:
              summary: 'Runs of the source one may be missing. runlens sources says why.'

  - name: A destination that keeps failing
    interval: 1m
    input_series:
      - series: 'runlens_notification_failing{instance="a", notification="one"}'
        values: 1x20
      - series: 'runlens_notification_failing{instance="a", notification="brief"}'
        values: 1 1 0x20
    alert_rule_test:
      - { eval_time: 9m, alertname: RunlensNotificationFailing, exp_alerts: [] }
      - eval_time: 11m
        alertname: RunlensNotificationFailing
        exp_alerts:
          - exp_labels: { notification: one, severity: critical }
            exp_annotations:
              summary: 'The notification one cannot be delivered. get_project_state says why.'

  - name: A message that was given up
    interval: 1m
    input_series:
      - series: 'runlens_notification_abandoned{instance="a", notification="one"}'
        values: 0 0 1 1
    alert_rule_test:
      - { eval_time: 1m, alertname: RunlensNotificationAbandoned, exp_alerts: [] }
      - eval_time: 3m
        alertname: RunlensNotificationAbandoned
        exp_alerts:
          - exp_labels: { notification: one, severity: warning }
            exp_annotations:
              summary: 'Messages of the notification one were given up in the last day.'

  - name: An outage once for all nodes, and one node by itself, but not a restart or another job
    interval: 1m
    input_series:
      - series: 'up{job="runlens", instance="a"}'
        values: 0x10
      - series: 'up{job="runlens", instance="b"}'
        values: 1 0 0 1x8
      - series: 'up{job="runlens-eu", instance="d"}'
        values: 0x10
      - series: 'up{job="runlens-eu", instance="e"}'
        values: 0x10
      - series: 'up{job="other", instance="c"}'
        values: 0x10
    alert_rule_test:
      - { eval_time: 4m, alertname: RunlensDown, exp_alerts: [] }
      - eval_time: 6m
        alertname: RunlensDown
        exp_alerts:
          - exp_labels: { job: runlens-eu, severity: critical }
            exp_annotations:
              summary: 'No node of runlens-eu answers: it is down, cannot reach its log, or refuses the token that scrapes it.'
      - eval_time: 9m
        alertname: RunlensNodeDown
        exp_alerts:
          - exp_labels: { job: runlens, instance: a, severity: warning }
            exp_annotations:
              summary: 'a does not answer, though other nodes do.'

  - name: Views that stay behind, but not a burst of ingest
    interval: 1m
    input_series:
      - series: 'runlens_view_lag_events{job="runlens", instance="a"}'
        values: 2000x20
      - series: 'runlens_view_lag_events{job="runlens-eu", instance="b"}'
        values: 2000x3 0x17
    alert_rule_test:
      - { eval_time: 9m, alertname: RunlensViewsLagging, exp_alerts: [] }
      - eval_time: 11m
        alertname: RunlensViewsLagging
        exp_alerts:
          - exp_labels: { job: runlens, severity: critical }
            exp_annotations:
              summary: 'Views of runlens are behind the log. runlens_view_lag_events says on which node.'

  - name: Faults that go on, but not one fault, a restart or refusals
    interval: 1m
    input_series:
      - series: 'runlens_requests_total{job="runlens", instance="a", interface="rest", outcome="failed"}'
        values: 0+1x30
      - series: 'runlens_requests_total{job="runlens", instance="c", interface="tool", outcome="failed"}'
        values: 0+1x30
      - series: 'runlens_requests_total{job="runlens-eu", instance="b", interface="rest", outcome="failed"}'
        values: 0 1x9 0x20
      - series: 'runlens_requests_total{job="runlens-eu", instance="b", interface="rest", outcome="refused"}'
        values: 0+9x30
    alert_rule_test:
      - { eval_time: 14m, alertname: RunlensCallsFailing, exp_alerts: [] }
      - eval_time: 20m
        alertname: RunlensCallsFailing
        exp_alerts:
          - exp_labels: { job: runlens, severity: critical }
            exp_annotations:
              summary: 'Calls to runlens end in faults. The log of the node has the cause.'

  - name: A slow operation, but not one that waits on purpose
    interval: 1m
    input_series:
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="get_run_log", le="2.5"}'
        values: 0x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="get_run_log", le="10"}'
        values: 0+10x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="get_run_log", le="+Inf"}'
        values: 0+10x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="wait_process_run", le="2.5"}'
        values: 0x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="wait_process_run", le="10"}'
        values: 0+10x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="wait_process_run", le="+Inf"}'
        values: 0+10x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="describe_me", le="2.5"}'
        values: 0+10x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="describe_me", le="10"}'
        values: 0+10x30
      - series: 'runlens_request_duration_seconds_bucket{job="runlens", instance="a", interface="tool", operation="describe_me", le="+Inf"}'
        values: 0+10x30
    alert_rule_test:
      - { eval_time: 14m, alertname: RunlensCallsSlow, exp_alerts: [] }
      - eval_time: 20m
        alertname: RunlensCallsSlow
        exp_alerts:
          - exp_labels: { job: runlens, operation: get_run_log, severity: warning }
            exp_annotations:
              summary: 'get_run_log is slow on a node of runlens.'
