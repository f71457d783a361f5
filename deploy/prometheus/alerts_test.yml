# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: A process that is down for a moment, and then for good
    interval: 1m
    input_series:
      - {series: 'up{job="askwho", instance="a"}', values: 1 0 1 1 0x10}
      - {series: 'up{job="other", instance="b"}', values: 0x14}
    alert_rule_test:
      - {eval_time: 1m, alertname: AskwhoProcessDown}
      - eval_time: 7m
        alertname: AskwhoProcessDown
        exp_alerts:
          - exp_labels: {severity: critical, job: askwho, instance: a}
            exp_annotations: {summary: a does not answer.}

  - name: A scorer that goes away
    interval: 1m
    input_series:
      - {series: 'askwho_loaded_communities{service="profiler"}', values: 0x20}
      - {series: 'askwho_loaded_communities{service="scorer"}', values: 0x9 stale}
      - {series: 'askwho_loaded_communities{service="notifier"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: AskwhoServiceMissing}
      - eval_time: 16m
        alertname: AskwhoServiceMissing
        exp_alerts:
          - exp_labels: {severity: critical, service: scorer}
            exp_annotations: {summary: No scorer is running.}

  - name: Lag that lasts, summed over workers, and a burst that doesn't
    interval: 1m
    input_series:
      - {series: 'askwho_consumer_lag_messages{service="scorer", instance="a"}', values: 600x20}
      - {series: 'askwho_consumer_lag_messages{service="scorer", instance="b"}', values: 600x20}
      - {series: 'askwho_consumer_lag_messages{service="profiler"}', values: 0x7 9000x5 0x7}
    alert_rule_test:
      - {eval_time: 5m, alertname: AskwhoLagging}
      - eval_time: 12m
        alertname: AskwhoLagging
        exp_alerts:
          - exp_labels: {severity: warning, service: scorer}
            exp_annotations: {summary: The scorer is 1200 messages behind.}

  - name: A quiet night, and then silence
    interval: 10m
    input_series:
      - {series: 'askwho_events_total{type="question"}', values: 0+1x6 6x90}
    alert_rule_test:
      - {eval_time: 10h, alertname: AskwhoNoEvents}
      - eval_time: 14h
        alertname: AskwhoNoEvents
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No event has arrived for 12 hours.}

  - name: A notifier that stops while the scorer goes on
    interval: 1m
    input_series:
      - {series: askwho_rankings_total, values: 0+1x300}
      - {series: 'askwho_recommendations_total{status="routed"}', values: 0+1x150 150x150}
    alert_rule_test:
      - {eval_time: 150m, alertname: AskwhoNoRecommendations}
      - eval_time: 280m
        alertname: AskwhoNoRecommendations
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Questions are ranked, but nothing is recommended."}

  - name: One dead letter
    interval: 1m
    input_series:
      - {series: askwho_dead_letters_total, values: 0x5 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: AskwhoDeadLetters}
      - eval_time: 8m
        alertname: AskwhoDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Events are being refused. `askwho dead-letters` says why.}
      - {eval_time: 30m, alertname: AskwhoDeadLetters}

  - name: Errors that repeat, and a single one
    interval: 1m
    input_series:
      - {series: 'askwho_failures_total{service="scorer"}', values: 0+2x20}
      - {series: 'askwho_failures_total{service="notifier"}', values: 0x9 1x10}
    alert_rule_test:
      - eval_time: 12m
        alertname: AskwhoFailing
        exp_alerts:
          - exp_labels: {severity: critical, service: scorer}
            exp_annotations: {summary: The scorer keeps raising errors. See its log.}

  - name: A channel that is dead, and one that needs retries
    interval: 1m
    input_series:
      - {series: 'askwho_deliveries_total{channel="slack", outcome="failed"}', values: 0+1x30}
      - {series: 'askwho_deliveries_total{channel="slack", outcome="delivered"}', values: 0x30}
      - {series: 'askwho_deliveries_total{channel="webhook", outcome="failed"}', values: 0+1x30}
      - {series: 'askwho_deliveries_total{channel="webhook", outcome="delivered"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: AskwhoDeliveriesFailing
        exp_alerts:
          - exp_labels: {severity: warning, channel: slack}
            exp_annotations: {summary: Nothing gets through on the channel slack.}

  - name: Half of the questions find nobody, once there are enough to tell
    interval: 5m
    input_series:
      - {series: 'askwho_recommendations_total{status="routed"}', values: 0+1x24}
      - {series: 'askwho_recommendations_total{status="all_busy"}', values: 0+1x24}
      - {series: 'askwho_recommendations_total{status="too_old"}', values: 0+50x24}
    alert_rule_test:
      - {eval_time: 40m, alertname: AskwhoUnrouted}
      - eval_time: 2h
        alertname: AskwhoUnrouted
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 50% of questions find nobody to invite.}

  - name: A real hit rate that falls to a quarter
    interval: 5m
    input_series:
      - {series: 'askwho_hit_rate_ratio{ranking="invited", data="real"}', values: 0.4x200 0.1x100}
      - {series: 'askwho_hit_rate_ratio{ranking="invited", data="simulated"}', values: 0.9x300}
      - {series: 'askwho_judged_questions{data="real"}', values: 200x300}
    alert_rule_test:
      - {eval_time: 16h, alertname: AskwhoHitRateFalling}
      - eval_time: 24h
        alertname: AskwhoHitRateFalling
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The hit rate is down to 10%.}

  - name: A damaged cell
    interval: 1m
    input_series:
      - {series: 'askwho_damaged_cells{instance="a"}', values: 0x3 1x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: AskwhoDamagedData}
      - eval_time: 5m
        alertname: AskwhoDamagedData
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Stored values can't be read. `askwho rebuild` sets them aside."}
