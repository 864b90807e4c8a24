# Included by the compose files of a cluster. Redis holds only wake-ups, which Runlens refills from the log, so it
# saves nothing. It must not evict: a wake-up that is dropped unnoticed is not refilled.
services:
  redis:
    image: redis:7.4
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?make one with openssl rand -hex 24}
      - --maxmemory-policy
      - noeviction
      - --save
      - ''
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
    networks: [store]

networks:
  store: { internal: true }
