title: Settings changed during a session
id: 09ce8cb1-22b7-5d30-b229-e9fd74ce174b
name: settings-changed
status: stable
description: The agent's settings changed during the session, by a person or a program.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: low
kind: tampering
sign: settings-changed
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_changed:
    Kind: 'settings'
    Change: 'changed'
  filter_routine:
    Name: ['local_settings', 'skills']
  condition: selection_changed and not filter_routine
examples:
  match:
    - {inventory: [settings, user_settings, changed]}
  no-match:
    - {inventory: [settings, local_settings, changed]}
