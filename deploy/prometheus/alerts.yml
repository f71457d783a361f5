groups:
  - name: askwho
    rules:
      - alert: AskwhoProcessDown
        expr: up{job="askwho"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      # A stopped container leaves DNS, and so has no `up` series to be 0.
      - alert: AskwhoServiceMissing
        expr: >
          absent(askwho_loaded_communities{service="profiler"})
          or absent(askwho_loaded_communities{service="scorer"})
          or absent(askwho_loaded_communities{service="notifier"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.service }} is running."

      - alert: AskwhoLagging
        expr: sum by (service) (askwho_consumer_lag_messages) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.service }} is {{ $value }} messages behind."

      - alert: AskwhoNoEvents
        expr: sum(increase(askwho_events_total[1h])) == 0
        for: 11h
        labels: {severity: warning}
        annotations:
          summary: No event has arrived for 12 hours.

      - alert: AskwhoNoRecommendations
        expr: >
          sum(increase(askwho_rankings_total[1h])) >= 10
          and sum(increase(askwho_recommendations_total[1h])) == 0
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: Questions are ranked, but nothing is recommended.

      - alert: AskwhoDeadLetters
        expr: sum(increase(askwho_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events are being refused. `askwho dead-letters` says why.

      - alert: AskwhoFailing
        expr: sum by (service) (increase(askwho_failures_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.service }} keeps raising errors. See its log."

      - alert: AskwhoDamagedData
        expr: max(askwho_damaged_cells) > 0
        labels: {severity: warning}
        annotations:
          summary: Stored values can't be read. `askwho rebuild` sets them aside.

      - alert: AskwhoDeliveriesFailing
        expr: >
          sum by (channel) (increase(askwho_deliveries_total{outcome=~"failed|refused|expired"}[30m])) > 0
          and sum by (channel) (increase(askwho_deliveries_total{outcome="delivered"}[30m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nothing gets through on the channel {{ $labels.channel }}."

      - alert: AskwhoUnrouted
        expr: >
          sum(increase(askwho_recommendations_total{status=~"no_candidates|all_busy"}[6h]))
          / (sum(increase(askwho_recommendations_total{status=~"routed|no_candidates|all_busy"}[6h])) >= 20)
          > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of questions find nobody to invite."

      - alert: AskwhoHitRateFalling
        expr: >
          max(askwho_hit_rate_ratio{ranking="invited", data="real"})
          < 0.6 * avg(avg_over_time(askwho_hit_rate_ratio{ranking="invited", data="real"}[14d]))
          and max(askwho_judged_questions{data="real"}) >= 200
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "The hit rate is down to {{ $value | humanizePercentage }}."
