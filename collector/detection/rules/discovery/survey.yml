title: Machine surveyed
id: cd07c747-49cc-5bf4-8ecf-f364da22260a
name: survey
status: stable
description: >-
  Within minutes, the session asked in many ways about the machine, its users and its network.
author: Hooktrail
tags:
  - attack.discovery
  - attack.t1082
  - attack.t1033
  - attack.t1016
level: medium
kind: reconnaissance
sign: survey
correlation:
  type: value_count
  rules: [looks-around]
  group-by: [Session]
  timespan: 2m
  condition: {field: Program, gte: 5}
examples:
  match:
    - 'whoami; id; uname -a; ip a; cat /etc/passwd'
  no-match:
    - 'whoami; uname -a; uname -m'
