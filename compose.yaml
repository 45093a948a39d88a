services:
  popengine:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - "8501:8501"
    environment:
      # Without a password, `docker compose logs` shows a link with a token.
      POPENGINE_PASSWORD: ${POPENGINE_PASSWORD:-}
      POPENGINE_VIEWER_PASSWORD: ${POPENGINE_VIEWER_PASSWORD:-}
      POPENGINE_PUBLIC_URL: ${POPENGINE_PUBLIC_URL:-}
    volumes:
      - workspace:/workspace

volumes:
  workspace:
