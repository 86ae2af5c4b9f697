# For `promtool test rules`: each alert fires for the bad run, and not for the good one.
rule_files: [../../dashboards/prometheus/alerts.yml]
evaluation_interval: 5s
tests:
  - interval: 5s
    input_series:
      - { series: 'pcclab_run_time_seconds_total{run="bad"}', values: 0+0.001x40 }
      - { series: 'pcclab_port_paused_seconds_total{run="bad", port="p"}', values: 0+0.0006x40 }
      - { series: 'pcclab_drops_total{run="bad"}', values: 0+1x40 }
      - { series: 'pcclab_delivered_bytes_total{run="bad", workload="w"}', values: 9+0x40 }
      - { series: 'pcclab_core_load_max_ratio{run="bad"}', values: 1+0x40 }
      - { series: 'pcclab_events_dropped_total{run="bad"}', values: 0+1x40 }
      - { series: 'pcclab_experiment_runs_total{experiment="bad"}', values: 0+2x40 }
      - { series: 'pcclab_experiment_runs_failed_total{experiment="bad"}', values: 0+2x40 }
      - { series: 'pcclab_run_time_seconds_total{run="good"}', values: 0+0.001x40 }
      - { series: 'pcclab_port_paused_seconds_total{run="good", port="p"}', values: 0+0.0004x40 }
      - { series: 'pcclab_drops_total{run="good"}', values: 5+0x40 }
      - { series: 'pcclab_delivered_bytes_total{run="good", workload="w"}', values: 0+9x40 }
      - { series: 'pcclab_core_load_max_ratio{run="good"}', values: 0.9+0x40 }
      - { series: 'pcclab_events_dropped_total{run="good"}', values: 0+0x40 }
      - { series: 'pcclab_experiment_runs_total{experiment="good"}', values: 0+2x40 }
      - { series: 'pcclab_experiment_runs_failed_total{experiment="good"}', values: 0+1x40 }
    alert_rule_test:
      - eval_time: 3m
        alertname: PortMostlyPaused
        exp_alerts:
          - exp_labels: { severity: warning, run: bad, port: p }
            exp_annotations: { summary: "bad: p is paused more than half the time" }
      - eval_time: 3m
        alertname: PacketsDropped
        exp_alerts:
          - exp_labels: { severity: warning, run: bad }
            exp_annotations: { summary: "bad: the fabric is losing packets" }
      - eval_time: 3m
        alertname: NothingDelivered
        exp_alerts:
          - exp_labels: { severity: warning, run: bad }
            exp_annotations: { summary: "bad: time passes and nothing arrives" }
      - eval_time: 3m
        alertname: CoresSaturated
        exp_alerts:
          - exp_labels: { severity: warning, run: bad }
            exp_annotations: { summary: "bad: a NIC's cores cannot keep up with its events" }
      - eval_time: 3m
        alertname: FirmwareEventsLost
        exp_alerts:
          - exp_labels: { severity: warning, run: bad }
            exp_annotations: { summary: "bad: events are lost before the firmware sees them" }
      - eval_time: 3m
        alertname: MostRunsFail
        exp_alerts:
          - exp_labels: { severity: warning, experiment: bad }
            exp_annotations: { summary: "bad: more than half of the runs have failed" }
