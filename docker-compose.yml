# Needs two secrets, from the environment or a .env file. docs/operations.md shows how to make them.
x-ogive: &ogive
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  environment:
    OGIVE_DATABASE_URL: ${OGIVE_DATABASE_URL:-postgresql://ogive@postgres/ogive}
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    OGIVE_ADMIN_KEY: ${OGIVE_ADMIN_KEY:?set OGIVE_ADMIN_KEY}
    # An empty one keeps its default.
    OGIVE_ROOT_PATH: ${OGIVE_ROOT_PATH:-}
    OGIVE_PUBLIC_ORIGIN: ${OGIVE_PUBLIC_ORIGIN:-}
    OGIVE_WEBHOOK_URLS: ${OGIVE_WEBHOOK_URLS:-}
    OGIVE_WEBHOOK_SECRET: ${OGIVE_WEBHOOK_SECRET:-}
    OGIVE_WEBHOOK_HOSTS: ${OGIVE_WEBHOOK_HOSTS:-}
    OGIVE_MAX_JSON_BYTES: ${OGIVE_MAX_JSON_BYTES:-}
    OGIVE_MAX_UPLOAD_BYTES: ${OGIVE_MAX_UPLOAD_BYTES:-}
    OGIVE_MAX_CACHE_BYTES: ${OGIVE_MAX_CACHE_BYTES:-}
    OGIVE_MAX_BATCH_RECORDS: ${OGIVE_MAX_BATCH_RECORDS:-}
    OGIVE_MAX_QUEUED_JOBS: ${OGIVE_MAX_QUEUED_JOBS:-}
    OGIVE_MAX_REQUESTS_PER_SECOND: ${OGIVE_MAX_REQUESTS_PER_SECOND:-}
    OGIVE_DRAIN_SECONDS: ${OGIVE_DRAIN_SECONDS:-}
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:17
    # Small log files shrink these two as well, and one upload would then force several checkpoints.
    command: [postgres, -c, max_wal_size=1GB, -c, min_wal_size=80MB]
    shm_size: 256mb # parallel queries can outgrow Docker's 64 MB
    restart: unless-stopped
    environment:
      POSTGRES_USER: ogive
      POSTGRES_PASSWORD: *password
      # Every commit waits while a new log file is made, so small ones keep a rescore from being felt.
      POSTGRES_INITDB_ARGS: --wal-segsize=2
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets the volume up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ogive]
      interval: 2s
      retries: 30

  migrate:
    <<: *ogive
    command: [migrate]
    restart: "no"
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *ogive
    command: [serve, --host, 0.0.0.0, --workers, "2", --no-worker]
    ports:
      - 127.0.0.1:8000:8000 # put a proxy with TLS in front

  worker:
    <<: *ogive
    command: [worker]
    healthcheck:
      disable: true # it serves no HTTP; watch the metric ogive_workers

volumes:
  database:
