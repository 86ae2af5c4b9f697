# A rate over pcclab_run_time_seconds_total's is for each second of the run's own clock.
groups:
  - name: pcclab
    rules:
      - alert: PortMostlyPaused
        expr: >-
          rate(pcclab_port_paused_seconds_total[30s])
          / on (instance, run) group_left rate(pcclab_run_time_seconds_total[30s]) > 0.5
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.run }}: {{ $labels.port }} is paused more than half the time"

      - alert: PacketsDropped
        expr: increase(pcclab_drops_total[30s]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.run }}: the fabric is losing packets"

      - alert: NothingDelivered
        expr: >-
          sum by (instance, run) (increase(pcclab_delivered_bytes_total[1m])) == 0
          and on (instance, run) increase(pcclab_run_time_seconds_total[1m]) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.run }}: time passes and nothing arrives"

      - alert: CoresSaturated
        expr: avg_over_time(pcclab_core_load_max_ratio[30s]) > 0.95
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.run }}: a NIC's cores cannot keep up with its events"

      - alert: FirmwareEventsLost
        expr: increase(pcclab_events_dropped_total[30s]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.run }}: events are lost before the firmware sees them"

      - alert: MostRunsFail
        expr: >-
          pcclab_experiment_runs_failed_total / pcclab_experiment_runs_total > 0.5
          and pcclab_experiment_runs_total >= 10
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.experiment }}: more than half of the runs have failed"
