# Scrapes `--metrics-port 9464` and 9465, so that a run and a tuning can be watched at once.
global:
  scrape_interval: 1s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: pcclab
    static_configs:
      - targets: ["127.0.0.1:9464", "127.0.0.1:9465"]
