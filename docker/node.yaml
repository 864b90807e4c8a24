# What every Runlens service of the compose files extends.
services:
  node:
    build: { context: .., dockerfile: docker/Dockerfile }
    restart: unless-stopped
    environment:
      RUNLENS_ENCRYPTION_KEY: ${RUNLENS_ENCRYPTION_KEY:?make one with openssl rand -base64 32}
      RUNLENS_PUBLIC_URL: ${RUNLENS_PUBLIC_URL:-http://127.0.0.1:7411}
      RUNLENS_DRAIN_SECONDS: 30
    # Longer than the drain, so that an effect under way is not killed and left in doubt.
    stop_grace_period: 60s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
