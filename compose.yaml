services:
  farhand:
    build: .
    restart: unless-stopped
    stop_grace_period: 20s
    environment:
      # Says that the hub is started again when it ends, which "farhand service restart" needs.
      FARHAND_SUPERVISOR: docker
    volumes:
      - home:/home/node
    # The hub listens on loopback only, and chat needs no open port. To reach the console from a Linux host:
    # network_mode: host

volumes:
  home:
