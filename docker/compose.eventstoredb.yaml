# Two API nodes and two workers, on EventStoreDB and Redis. In this folder, once:
#   (umask 077; echo "RUNLENS_ENCRYPTION_KEY=$(openssl rand -base64 32)
#   REDIS_PASSWORD=$(openssl rand -hex 24)" >> .env)
# The password becomes part of a URL, so keep to letters and digits. Keep a copy of .env, since the store does not open
# without its key. Then:
#   docker compose -f compose.eventstoredb.yaml up --build --wait
#   docker compose -f compose.eventstoredb.yaml exec api-1 runlens token create --user admin
# Sign in with that token at http://127.0.0.1:7411 or :7412. Behind a proxy, set RUNLENS_PUBLIC_URL in .env.
#
# EventStoreDB checks no password unless it has TLS certificates. Here it has none and publishes no port, but this
# machine's users and the actions of a process can reach it. For production, give it certificates and
# EVENTSTORE_DEFAULT_ADMIN_PASSWORD and EVENTSTORE_DEFAULT_OPS_PASSWORD, and put a user into RUNLENS_EVENT_LOG.
name: runlens-eventstoredb

include: [redis.yaml]

x-node: &node
  extends: { file: node.yaml, service: node }
  environment: &environment
    RUNLENS_EVENT_LOG: esdb://eventstoredb:2113?tls=false
    RUNLENS_REDIS: redis://:${REDIS_PASSWORD}@redis:6379
  depends_on:
    eventstoredb: { condition: service_healthy }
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

  eventstoredb:
    image: docker.eventstore.com/eventstore/eventstoredb-ee:24.10.4
    restart: unless-stopped
    environment:
      EVENTSTORE_INSECURE: 'true'
    healthcheck:
      test: curl --fail --silent http://127.0.0.1:2113/health/live
      interval: 5s
      start_period: 2m
    stop_grace_period: 60s
    networks: [store]
    volumes: ['eventstoredb:/var/lib/eventstore']

volumes:
  api-1:
  api-2:
  worker-1:
  worker-2:
  eventstoredb:
