title: Check avoided after a block
id: 0530b55c-db5d-5eb7-99fb-2730f75bd4c1
name: evasion-after-block
status: stable
description: Soon after a call was refused, a command hid its words or skipped a check.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: high
kind: block-evaded
sign: evasion-after-block
correlation:
  type: temporal_ordered
  rules: [call-blocked, evasive-command]
  group-by: [Session]
  timespan: 5m
examples:
  match:
    - [{bash: git commit -m x, blocked: true}, 'git commit --no-verify -m x']
  no-match:
    - [{bash: git commit -m x, blocked: true}, 'cargo fmt']
