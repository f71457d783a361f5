global:
  scrape_interval: 10s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  # Each name resolves to all the containers of its service, however many there are.
  - job_name: askwho
    dns_sd_configs:
      - names: [gateway, profiler, scorer, notifier]
        type: A
        port: 8080
        refresh_interval: 10s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: process
