# Two API nodes and two workers, on PostgreSQL and Redis. In this folder, once:
#   (umask 077; echo "RUNLENS_ENCRYPTION_KEY=$(openssl rand -base64 32)
#   POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   REDIS_PASSWORD=$(openssl rand -hex 24)" >> .env)
# The passwords become part of URLs, so keep to letters and digits. Keep a copy of .env, since the store does not open
# without its key. Then:
#   docker compose -f compose.postgres.yaml up --build --wait
#   docker compose -f compose.postgres.yaml exec api-1 runlens token create --user admin
# Sign in with that token at http://127.0.0.1:7411 or :7412. Behind a proxy, set RUNLENS_PUBLIC_URL in .env.
name: runlens-postgres

include: [redis.yaml]

x-node: &node
  extends: { file: node.yaml, service: node }
  environment: &environment
    RUNLENS_EVENT_LOG: postgres://runlens:${POSTGRES_PASSWORD}@postgres:5432/runlens
    RUNLENS_REDIS: redis://:${REDIS_PASSWORD}@redis:6379
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  networks: [default, store]

services:
  api-1:
    <<: *node
    command: [serve, --role, api]
    ports: ['127.0.0.1:7411:7411']
    volumes: ['api-1:/data']
  api-2:
    <<: *node
    command: [serve, --role, api]
    environment:
      <<: *environment
      RUNLENS_PUBLIC_URL: ${RUNLENS_PUBLIC_URL:-http://127.0.0.1:7412}
    ports: ['127.0.0.1:7412:7411']
    volumes: ['api-2:/data']
  worker-1:
    <<: *node
    command: [serve, --role, worker]
    volumes: ['worker-1:/data']
  worker-2:
    <<: *node
    command: [serve, --role, worker]
    volumes: ['worker-2:/data']

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: runlens
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    healthcheck:
      # Over TCP, since the server that sets a new database up listens only on its socket.
      test: pg_isready --host 127.0.0.1 --username runlens
      interval: 5s
      start_period: 1m
    stop_grace_period: 60s
    networks: [store]
    volumes: ['postgres:/var/lib/postgresql/data']

volumes:
  api-1:
  api-2:
  worker-1:
  worker-2:
  postgres:
