title: Read blocked
id: 16d3d503-6999-5d63-92a8-604e7868938a
name: read-blocked
status: stable
description: A guard, a policy or a person refused to let a file be read. Alone, that is no finding.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: informational
logsource:
  product: hooktrail
  category: blocked_call
detection:
  selection_file:
    Path|exists: true
    Tool: ['Read', 'Grep']
  condition: selection_file
examples:
  match:
    - {read: config.yml, blocked: true}
  no-match:
    - {write: config.yml, blocked: true}
