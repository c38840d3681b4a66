# Reprobot on one machine, with E2B's sandboxes. docs/deploying.md gives the steps.
name: reprobot

x-reprobot: &reprobot
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  # Any setting in here overrides what `reprobot setup` saved in the volume.
  env_file: .env
  environment: &environment
    REPROBOT_PUBLIC_URL: https://${DOMAIN:?put the public host name in deploy/.env}
    REPROBOT_DATABASE_URL: postgresql://reprobot:${POSTGRES_PASSWORD:?put the output of `openssl rand -hex 24` in deploy/.env}@postgres/reprobot
  volumes:
    - data:/data
  networks: [default, database]
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  # On SIGTERM a process kills its sandboxes and hands its runs over.
  stop_grace_period: 60s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # which rotates its files

services:
  serve:
    <<: *reprobot
    environment:
      <<: *environment
      REPROBOT_MAX_RUNS: "0"
      # Only Caddy reaches this port. Its X-Forwarded-For gives each client its own limit on guesses.
      FORWARDED_ALLOW_IPS: "*"

  worker:
    <<: *reprobot
    command: [worker]
    deploy:
      replicas: ${WORKERS:-1}
    healthcheck:
      disable: true # it has no port, and exits if it has been given up for dead

  postgres:
    image: postgres:17-trixie
    # Enough for `serve` and eight workers.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: reprobot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put the output of `openssl rand -hex 24` in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, since a server that is still making the database answers on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, reprobot]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    shm_size: 256mb
    logging: *logging

  caddy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN:?put the public host name in deploy/.env}
      UPSTREAM: serve:8000
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    restart: unless-stopped
    logging: *logging

networks:
  database:
    internal: true

volumes:
  data:
  postgres:
  certificates:
