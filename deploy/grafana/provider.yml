apiVersion: 1
providers:
  - name: askwho
    type: file
    options: {path: /etc/grafana/dashboards}
