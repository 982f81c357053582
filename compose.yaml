# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
# echo PAGEMETER_PRICE_PER_PAGE=6.5 >> .env    # and any other setting in docs/settings.md
# docker compose up --detach
# docker compose exec pagemeter pagemeter account create acme --credits 1000

services:
  pagemeter:
    build: .
    init: true
    env_file: .env
    environment:
      PAGEMETER_DATABASE_URL: ${PAGEMETER_DATABASE_URL:-postgres://pagemeter@postgres/pagemeter}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres:
        condition: service_healthy
    # Time to drain, and then to refund what is left. Keep it over DRAIN_SECONDS + 15.
    stop_grace_period: 45s
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: pagemeter
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pagemeter]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
