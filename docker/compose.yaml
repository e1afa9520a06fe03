# docker compose up --detach --wait          the stack
# docker compose up --detach --wait demo     the same with the demo site, on data of its own

x-stack: &stack
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Docker gives this name the container's own address, on which `--forward-from` listens.
  hostname: stack
  init: true
  restart: unless-stopped
  stop_grace_period: 3m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    CRAWLWALL_AIRFLOW_PORT: ${CRAWLWALL_AIRFLOW_PORT}
    CRAWLWALL_KAFKA_PORT: ${CRAWLWALL_KAFKA_PORT}
    CRAWLWALL_REDIS_PORT: ${CRAWLWALL_REDIS_PORT}
    CRAWLWALL_MYSQL_PORT: ${CRAWLWALL_MYSQL_PORT}
    CRAWLWALL_METRICS_PORT: ${CRAWLWALL_METRICS_PORT}
    CRAWLWALL_SITE_PORT: ${CRAWLWALL_SITE_PORT}
  # The same number inside and out, since Kafka and the bundle tell clients where to connect.
  ports:
    - 127.0.0.1:${CRAWLWALL_AIRFLOW_PORT}:${CRAWLWALL_AIRFLOW_PORT}
    - 127.0.0.1:${CRAWLWALL_KAFKA_PORT}:${CRAWLWALL_KAFKA_PORT}
    - 127.0.0.1:${CRAWLWALL_REDIS_PORT}:${CRAWLWALL_REDIS_PORT}
    - 127.0.0.1:${CRAWLWALL_MYSQL_PORT}:${CRAWLWALL_MYSQL_PORT}
    - 127.0.0.1:${CRAWLWALL_METRICS_PORT}:${CRAWLWALL_METRICS_PORT}
    - 127.0.0.1:${CRAWLWALL_SITE_PORT}:${CRAWLWALL_SITE_PORT}

services:
  crawlwall:
    <<: *stack
    command: [--forward-from, stack]
    volumes: ["data:/data"]

  demo:
    <<: *stack
    profiles: [demo]
    command: [--forward-from, stack, --demo]
    volumes: ["demo-data:/data"]

volumes:
  data:
  demo-data:
