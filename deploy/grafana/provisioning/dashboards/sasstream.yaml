apiVersion: 1
providers:
  - name: sasstream
    type: file
    options: {path: /etc/grafana/dashboards}
