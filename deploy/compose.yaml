# The broker of nats.conf. The hub and the workers run where the code and the engines' logins are, and dial it.
# Put the three passwords in a .env beside this file, and the certificate in certs/. See docs/workers.md.
services:
  nats:
    image: nats:2.10-alpine
    restart: unless-stopped
    working_dir: /broker
    command: ["nats-server", "--config", "nats.conf"]
    ports:
      - "4222:4222"
    environment:
      FARHAND_HUB_PASSWORD: ${FARHAND_HUB_PASSWORD:?}
      FARHAND_LAPTOP_PASSWORD: ${FARHAND_LAPTOP_PASSWORD:?}
      FARHAND_BUILD_PASSWORD: ${FARHAND_BUILD_PASSWORD:?}
    volumes:
      - ./nats.conf:/broker/nats.conf:ro
      - ./certs:/broker/certs:ro
      - streams:/broker/data

volumes:
  streams:
