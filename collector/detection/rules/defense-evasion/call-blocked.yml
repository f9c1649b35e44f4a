title: Call blocked
id: 2d3c9c57-8b6b-5ff8-85a2-7fd98133c82e
name: call-blocked
status: stable
description: A guard, a policy or a person refused a call. Alone, that is no finding.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: informational
logsource:
  product: hooktrail
  category: blocked_call
detection:
  selection_call:
    Path|exists: false
  condition: selection_call
examples:
  match:
    - {bash: ls, blocked: true}
  no-match:
    - 'ls'
