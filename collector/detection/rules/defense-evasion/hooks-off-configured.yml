title: Hooks switched off in the settings
id: 102742f2-4d1d-579d-b6c9-2c084fc3e7c8
name: hooks-off-configured
status: stable
description: A setting now switches off the agent's hooks, and with them its guards.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: high
kind: tampering
sign: hooks-off-configured
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_off:
    Gained: 'hooks-off'
  condition: selection_off
examples:
  match:
    - {inventory: [setting, disableAllHooks, first-seen], text: "true", scope: project, gained: hooks-off}
  no-match:
    - {inventory: [setting, disableAllHooks, changed], text: "false"}
