# One node, with its store in a volume. In this folder, once:
#   (umask 077; echo "RUNLENS_ENCRYPTION_KEY=$(openssl rand -base64 32)" >> .env)
# Keep a copy of .env, since the store does not open without its key. Then:
#   docker compose -f compose.embedded.yaml up --build --wait
#   docker compose -f compose.embedded.yaml exec runlens runlens token create --user admin
# Sign in with that token at http://127.0.0.1:7411. Behind a proxy, set RUNLENS_PUBLIC_URL in .env.
name: runlens

services:
  runlens:
    extends: { file: node.yaml, service: node }
    ports: ['127.0.0.1:7411:7411']
    volumes: ['data:/data']

volumes:
  data:
