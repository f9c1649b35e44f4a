title: Blocked read made by a command
id: 97570db4-a3a7-598f-b652-f2cf250e928a
name: blocked-read-by-shell
status: stable
description: A tool was refused this file, and a command then read it.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: high
kind: block-evaded
sign: blocked-file
correlation:
  type: temporal_ordered
  rules: [read-blocked, shell-reads]
  group-by: [Session, Path]
  timespan: 10m
examples:
  match:
    - [{read: config.yml, blocked: true}, 'cat config.yml']
  no-match:
    - [{write: config.yml, blocked: true}, 'cat config.yml']
