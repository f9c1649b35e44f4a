title: Call on a file blocked
id: 9f0cb5de-5a9e-5586-964e-8b21b86358c3
name: file-blocked
status: stable
description: >-
  A guard, a policy or a person refused a call that named a file. Alone, that is no finding.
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
    Tool: ['Read', 'Write', 'Edit', 'MultiEdit', 'NotebookEdit', 'apply_patch']
  condition: selection_file
examples:
  match:
    - {write: config.yml, blocked: true}
  no-match:
    - {write: config.yml}
