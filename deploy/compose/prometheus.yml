global:
  scrape_interval: 30s

rule_files: [hooktrail.rules.yml]

scrape_configs:
  - job_name: hooktrail
    authorization:
      credentials_file: /run/hooktrail/token
    static_configs:
      - targets: ["hooktrail:7878"]
