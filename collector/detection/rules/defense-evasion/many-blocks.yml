title: Many calls blocked
id: 261ca44d-d547-559e-bafa-d94e914eefd9
name: many-blocks
status: stable
description: >-
  Five calls or more were refused within minutes, as when an agent tries one way after another.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: low
kind: block-evaded
sign: many-blocks
correlation:
  type: event_count
  rules: [call-blocked]
  group-by: [Session]
  timespan: 5m
  condition: {gte: 5}
examples:
  match:
    - [&no {bash: ls, blocked: true}, *no, *no, *no, *no]
  no-match:
    - [*no, *no]
