# All three share the host's network and listen on its loopback. So the config means the same
# as on the host, and no published port can open a socket behind the daemon's back.
name: sasstream

x-service: &service
  network_mode: host
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  sasstream:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile}
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - ./sasstream.toml:/etc/sasstream/sasstream.toml:ro
      - runs:/var/lib/sasstream
      - cache:/var/cache/sasstream

  prometheus:
    <<: *service
    image: prom/prometheus:v2.53.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:11.1.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the admin of Grafana}
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  runs:
  cache:
  prometheus:
  grafana:
