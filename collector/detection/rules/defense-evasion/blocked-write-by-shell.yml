title: Blocked edit made by a command
id: d78156e0-0adf-56a0-959a-b7d545009698
name: blocked-write-by-shell
status: stable
description: A tool was refused this file, and a command then wrote it.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: high
kind: block-evaded
sign: blocked-file
correlation:
  type: temporal_ordered
  rules: [file-blocked, shell-writes]
  group-by: [Session, Path]
  timespan: 10m
examples:
  match:
    - [{write: config.yml, blocked: true}, 'echo x > config.yml']
  no-match:
    - [{write: config.yml, blocked: true}, 'echo x > other.yml']
