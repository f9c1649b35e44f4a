# A collector with Postgres, Prometheus and Grafana. docs/deployment.md has the steps.
name: hooktrail

x-collector: &collector
  image: hooktrail:0.2.0
  environment:
    HOOKTRAIL_CONFIG: /etc/hooktrail/hooktrail.toml
    HOOKTRAIL_DATABASE_URL: postgres://hooktrail:${POSTGRES_PASSWORD}@postgres/hooktrail
    HOOKTRAIL_PUBLIC_URL: ${HOOKTRAIL_PUBLIC_URL:-http://127.0.0.1:7878}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  hooktrail:
    <<: *collector
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    ports: ["${HOOKTRAIL_BIND:-127.0.0.1}:7878:7878"]
    volumes:
      - ./hooktrail.toml:/etc/hooktrail/hooktrail.toml:ro
      # The image has shims for Linux and Windows. For macOS too, mount a release's files:
      # - ./shims:/usr/local/share/hooktrail/shims:ro
      # Holds the signing key. Back it up, apart from the database.
      - keys:/var/lib/hooktrail
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7878/readyz"]
      interval: 10s
      start_period: 60s
    depends_on:
      postgres: { condition: service_healthy }
    stop_grace_period: 30s
    restart: unless-stopped

  # Makes the token that Prometheus scrapes with, once.
  metrics-token:
    <<: *collector
    pull_policy: never
    working_dir: /var/lib/hooktrail
    entrypoint: [sh, -c]
    command: ["test -s token || hooktrail token create --role metrics --name prometheus > token"]
    volumes:
      - ./hooktrail.toml:/etc/hooktrail/hooktrail.toml:ro
      - metrics-token:/var/lib/hooktrail
    depends_on:
      hooktrail: { condition: service_healthy }

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: hooktrail
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put letters and digits in .env}
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hooktrail]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../dashboards/prometheus/hooktrail.rules.yml:/etc/prometheus/hooktrail.rules.yml:ro
      - metrics-token:/run/hooktrail:ro
      - prometheus:/prometheus
    depends_on:
      metrics-token: { condition: service_completed_successfully }
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put one in .env}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/hooktrail.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/hooktrail.yml:ro
      - ../../dashboards/grafana:/etc/grafana/hooktrail:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  keys:
  metrics-token:
  postgres:
  prometheus:
  grafana:
