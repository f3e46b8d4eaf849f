global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: boltmem
    metrics_path: /actuator/prometheus
    authorization:
      # It holds the brokers' boltmem.metrics-token.
      credentials_file: /run/secrets/metrics-token
    static_configs:
      - targets: ["studio-1:7470", "studio-2:7470"]
