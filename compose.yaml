# Needs dispatchbot.toml and .env from `dispatchbot init`, and POSTGRES_PASSWORD in .env. See docs/deploy.md.
services:
  bot:
    build: .
    restart: unless-stopped
    init: true
    stop_grace_period: 20s
    env_file: .env
    environment:
      DATABASE_URL: postgresql://dispatchbot@database/dispatchbot
      PGPASSWORD: ${POSTGRES_PASSWORD:?Add POSTGRES_PASSWORD to .env}
      HOST: 0.0.0.0
      PORT: "3000"
    configs:
      - source: config
        target: /data/dispatchbot.toml
    ports:
      - 127.0.0.1:3000:3000
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: dispatchbot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Add POSTGRES_PASSWORD to .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=dispatchbot]
      interval: 5s
      retries: 12

configs:
  config:
    file: dispatchbot.toml

volumes:
  database:
