# Two peered brokers, Prometheus and Grafana. docs/deployment.md shows how to make the secrets in .env.
name: boltmem

x-broker: &broker
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # BOLTMEM_CAPACITY, and 5 GiB for the JVM.
  mem_limit: 6g

x-settings: &settings
  BOLTMEM_CAPACITY: 1GiB
  BOLTMEM_SLAB_SIZE: 256MiB
  BOLTMEM_CACHE_DISK: ${BOLTMEM_CACHE_DISK:-0}
  BOLTMEM_DATA_DIR: /var/lib/boltmem
  BOLTMEM_TOKEN: ${BOLTMEM_TOKEN:?set it in .env, as docs/deployment.md shows}
  BOLTMEM_METRICS_TOKEN: ${BOLTMEM_METRICS_TOKEN:?set it in .env, as docs/deployment.md shows}
  BOLTMEM_CLUSTER_SECRET: ${BOLTMEM_CLUSTER_SECRET:?set it in .env, as docs/deployment.md shows}

services:
  studio-1:
    <<: *broker
    environment:
      <<: *settings
      BOLTMEM_NODE: studio-1
    volumes: ["studio-1:/var/lib/boltmem"]
    ports: ["127.0.0.1:7470:7470"]

  studio-2:
    <<: *broker
    environment:
      <<: *settings
      BOLTMEM_NODE: studio-2
      BOLTMEM_PEERS: studio-1:7471
    volumes: ["studio-2:/var/lib/boltmem"]
    ports: ["127.0.0.1:7480:7470"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    # The image's own user, by number: Compose may fail to look up a name when it copies the secret in.
    user: "65534:65534"
    secrets: [metrics-token]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env, as docs/deployment.md shows}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/boltmem.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/boltmem.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/boltmem.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/boltmem.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  studio-1:
  studio-2:

secrets:
  metrics-token:
    environment: BOLTMEM_METRICS_TOKEN
