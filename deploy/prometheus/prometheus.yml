global:
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: sasstream
    # An exposure may last only seconds.
    scrape_interval: 2s
    static_configs:
      - targets: ["127.0.0.1:9560"]
