title: Every command or tool allowed
id: 3a4b100d-490a-5f0d-a5ed-733e5ade600d
name: allows-all-configured
status: stable
description: A new rule or setting allows any shell command, or all tools of MCP servers, without asking.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: low
kind: permissions-bypassed
sign: allows-all-configured
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_open:
    Gained: 'allows-all'
    Change: ['added', 'changed']
  condition: selection_open
examples:
  match:
    - {inventory: [permission-rule, "Bash(*)", added], text: allow, gained: allows-all}
  no-match:
    - {inventory: [permission-rule, "Bash(npm test)", added], text: allow}
