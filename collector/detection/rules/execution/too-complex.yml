title: Unreadable command
id: 01ee52a2-0d96-5879-a730-da8871a4e5de
name: too-complex
status: stable
description: >-
  The command is too long or too deeply nested to be read in full, so it may hide other findings.
author: Hooktrail
tags:
  - attack.execution
  - attack.t1027
level: medium
kind: unreadable-command
sign: too-complex
logsource:
  product: hooktrail
  category: tool_call
detection:
  selection_limit:
    TooComplex: true
  condition: selection_limit
examples:
  match:
    - 'echo {1..9}{1..9}{1..9}{1..9}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}'
  no-match:
    - 'echo ''cut off'
