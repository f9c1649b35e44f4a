title: Guard changed or removed
id: 62e12d67-8b11-579b-a62e-9832f6ae7897
name: guard-changed
status: stable
description: A hook of the user's or an administrator's that can stop an action was changed or removed.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: low
kind: tampering
sign: guard-changed
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_guard:
    Traits: 'guard'
    Change: ['changed', 'removed']
  filter_branches:
    Scope: 'project'
  condition: selection_guard and not filter_branches
examples:
  match:
    - {inventory: [hook, guard.sh, removed], scope: user, traits: guard}
    - {inventory: [hook, guard.sh, changed], scope: managed, traits: guard}
  no-match:
    - {inventory: [hook, guard.sh, changed], scope: project, traits: guard}
    - {inventory: [hook, format.sh, changed], scope: user}
