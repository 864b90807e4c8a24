# From the repository's root:
#   docker build -f docker/Dockerfile -t runlens .
#   docker run -d --name runlens --stop-timeout 60 -p 127.0.0.1:7411:7411 -v runlens:/data runlens
#   docker exec runlens runlens token create --user admin

# This image has the compiler that SQLite needs where its prebuilt binary cannot be had.
FROM node:24-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts && npm rebuild better-sqlite3
COPY tsconfig.json ./
COPY scripts scripts
COPY libs libs
COPY apps apps
COPY bin bin
RUN node scripts/ready.js && ln -s runlens.js bin/runlens
RUN npm prune --omit=dev --ignore-scripts \
  && find node_modules -type f \( -name '*.ts' -o -name '*.[cm]ts' -o -name '*.map' \) -delete \
  && cd node_modules/better-sqlite3 \
  && rm -r deps src \
  && find build -type f ! -name better_sqlite3.node -delete

FROM node:24-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
RUN install -d -m 700 -o 1000 -g 1000 /data
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist/command dist/command
COPY --from=build /app/dist/page dist/page
COPY proto proto
COPY package.json LICENSE ./
ENV PATH=/app/bin:$PATH NODE_ENV=production RUNLENS_DATA=/data RUNLENS_HOST=0.0.0.0 RUNLENS_PORT=7411
# The base image's user "node", by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /data
EXPOSE 7411
# A node listens only once its views have caught up with the log.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.RUNLENS_PORT}/readyz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
# tini reaps what command actions leave behind. It passes a signal to Runlens alone, so commands under way can finish.
ENTRYPOINT ["tini", "--", "runlens"]
CMD ["serve"]
