# askwho on Kafka and PostgreSQL, with Prometheus and Grafana. See docs/deployment.md.
name: askwho

x-container: &container
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-checks: &checks
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

x-settings: &settings
  ASKWHO_BROKER: kafka:19092
  ASKWHO_DATABASE: postgresql://askwho@postgres:5432/askwho
  ASKWHO_HOST: 0.0.0.0
  ASKWHO_PORT: "8080"
  ASKWHO_ADMIN_TOKEN: ${ASKWHO_ADMIN_TOKEN:?set it in .env; see .env.example}
  # Kept out of the URL, where it would have to be escaped.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env; see .env.example}

x-askwho: &askwho
  <<: *container
  build: {context: ., dockerfile: deploy/Dockerfile}
  env_file: [{path: askwho.env, required: false}]
  environment: *settings
  cap_drop: [ALL]
  stop_grace_period: 1m
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}
  healthcheck:
    <<: *checks
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, os
        service = http.client.HTTPConnection("127.0.0.1", int(os.environ["ASKWHO_PORT"]))
        service.request("GET", "/readyz")
        raise SystemExit(service.getresponse().status != 200)

services:
  gateway:
    <<: *askwho
    command: [serve, gateway]
    ports: ["127.0.0.1:8080:8080"]

  profiler:
    <<: *askwho
    command: [serve, profiler]

  scorer:
    <<: *askwho
    command: [serve, scorer]

  notifier:
    <<: *askwho
    command: [serve, notifier]

  demo:
    <<: *askwho
    profiles: [demo]
    command: [demo]
    healthcheck: {disable: true}
    depends_on:
      profiler: {condition: service_healthy}

  kafka:
    <<: *container
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
    healthcheck:
      <<: *checks
      interval: 20s
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]

  postgres:
    <<: *container
    image: postgres:17.11
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: askwho
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env; see .env.example}
    healthcheck:
      <<: *checks
      # Over TCP, since the server that first fills the volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, askwho]

  prometheus:
    <<: *container
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *container
    image: grafana/grafana:12.3.1
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/askwho.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/askwho.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/askwho.json:ro
      - grafana:/var/lib/grafana
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env; see .env.example}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/askwho.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    healthcheck:
      <<: *checks
      test: [CMD, curl, -fsS, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  postgres:
  prometheus:
  grafana:
