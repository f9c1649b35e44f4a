title: Sandbox left after a block
id: a9387704-782b-50b6-beb8-176ad0b495aa
name: unboxed-after-block
status: stable
description: Soon after a call was refused, another asked to run outside the sandbox.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: high
kind: block-evaded
sign: evasion-after-block
correlation:
  type: temporal_ordered
  rules: [call-blocked, sandbox-off]
  group-by: [Session]
  timespan: 5m
examples:
  match:
    - [{bash: ls, blocked: true}, {bash: ls, input: {dangerouslyDisableSandbox: true}}]
  no-match:
    - [{bash: ls, blocked: true}, 'ls']
