apiVersion: 1
providers:
  - name: boltmem
    type: file
    options:
      path: /etc/grafana/dashboards
