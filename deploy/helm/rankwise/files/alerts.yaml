# Alert rules for Prometheus. They expect the scrape job to be called "rankwise".
groups:
  - name: rankwise
    rules:
      - alert: RankwiseCoordinatorDown
        expr: absent(rankwise_jobs)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The coordinator does not answer
          description: No job starts. Running jobs go on. Read the coordinator's log.
      - alert: RankwiseCannotStore
        expr: increase(rankwise_store_failures_total[5m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The coordinator cannot write its database
          description: No job is accepted or started. The disk may be full.
      - alert: RankwiseDaemonDown
        expr: up{job="rankwise"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The daemon is down, or refuses the metrics token.
      - alert: RankwiseNodesOffline
        expr: rankwise_nodes{state="offline"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Nodes offline: {{ $value }}"
          description: Their cores take no jobs. `rankwise nodes` names them.
      - alert: RankwiseJobNotPinned
        expr: rankwise_node_unpinned_jobs > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job on {{ $labels.node }} cannot be given its cores"
          description: The log of the node's agent says why.
      - alert: RankwiseQueueStalled
        expr: >-
          rankwise_waiting_jobs{reason="room"} > 0
          and ignoring(reason, state) rankwise_cores{state="held"} == 0
          and ignoring(reason, state) rankwise_jobs{state="running"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait for room, though none runs
          description: "`rankwise jobs` says what each one lacks."
      - alert: RankwiseMostJobsFail
        expr: >-
          sum without(state) (increase(rankwise_jobs_ended_total{state="failed"}[30m])) > 10
          and sum without(state) (increase(rankwise_jobs_ended_total{state="failed"}[30m]))
          > sum without(state) (increase(rankwise_jobs_ended_total{state="succeeded"}[30m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More jobs fail than succeed
          description: "`rankwise jobs --state failed --since 1h` has their reasons."
      - alert: RankwiseCoordinatorBusy
        expr: rate(rankwise_turn_seconds_sum[10m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Scheduling and storing take over half of the coordinator's time
          description: Starts and API calls are late. Check its disk's latency and its CPU limit.
      - alert: RankwiseOverPowerBudget
        expr: rankwise_power_watts > rankwise_power_budget_watts or rankwise_power_nodes_over_budget > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The nodes draw more than their power budget
          description: "`rankwise power` shows which of them no cap holds, and why."
