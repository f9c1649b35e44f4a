apiVersion: 1
providers:
  - name: Hooktrail
    folder: Hooktrail
    type: file
    options:
      path: /etc/grafana/hooktrail
