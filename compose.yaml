# Put the model's key, the messengers' tokens, POSTGRES_PASSWORD and INGLENOOK_SECRET_KEY in .env.
name: inglenook

x-environment: &environment
  DATABASE_URL: postgresql://inglenook@postgres/inglenook
  PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
  REDIS_URL: redis://redis
  INGLENOOK_SECRET_KEY: ${INGLENOOK_SECRET_KEY:?Put INGLENOOK_SECRET_KEY in .env}
  INGLENOOK_HOST: 0.0.0.0
  INGLENOOK_GRACE: 25
  INGLENOOK_WORKER_PORT: 8080
  PORT: 8080

x-inglenook: &inglenook
  build: .
  env_file: .env
  environment: *environment
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/healthz')"]
    start_period: 60s

services:
  service:
    <<: *inglenook
    command: serve
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *inglenook
    command: worker
    deploy: {replicas: 2}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: inglenook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, inglenook]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]  # Nothing in it needs to last.
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:
