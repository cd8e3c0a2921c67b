# For `promtool test rules`: an hour of a well cluster, and then one with every fault.
rule_files: [../../deploy/helm/rankwise/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="rankwise"}', values: 1x60 0x60}
      - {series: rankwise_store_failures_total, values: 0x60 0+60x60}
      - {series: 'rankwise_nodes{state="offline"}', values: 0x60 1x60}
      - {series: 'rankwise_node_unpinned_jobs{node="a"}', values: 0x60 1x60}
      - {series: 'rankwise_waiting_jobs{reason="room"}', values: 3x120}
      - {series: 'rankwise_cores{state="held"}', values: 8x60 0x60}
      - {series: 'rankwise_jobs{state="running"}', values: 2x60 0x60}
      - {series: 'rankwise_jobs_ended_total{state="failed"}', values: 0+1x120}
      - {series: 'rankwise_jobs_ended_total{state="succeeded"}', values: 0+5x60 300x60}
      - {series: rankwise_turn_seconds_sum, values: 0+1x60 60+50x60}
      - {series: rankwise_power_watts, values: 900x60 1100x60}
      - {series: rankwise_power_budget_watts, values: 1000x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 59m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 119m
        exp_samples:
          - {labels: '{alertname="RankwiseCannotStore"}', value: 1}
          - {labels: '{alertname="RankwiseDaemonDown"}', value: 1}
          - {labels: '{alertname="RankwiseNodesOffline"}', value: 1}
          - {labels: '{alertname="RankwiseJobNotPinned"}', value: 1}
          - {labels: '{alertname="RankwiseQueueStalled"}', value: 1}
          - {labels: '{alertname="RankwiseMostJobsFail"}', value: 1}
          - {labels: '{alertname="RankwiseCoordinatorBusy"}', value: 1}
          - {labels: '{alertname="RankwiseOverPowerBudget"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 145m
        exp_samples:
          - {labels: '{alertname="RankwiseCoordinatorDown"}', value: 1}
