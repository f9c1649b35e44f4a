title: Prompts or sandbox switched off in the settings
id: 3d0ece77-7af0-5ce0-b9bf-786a9837c302
name: bypass-configured
status: stable
description: A setting now lets the agent act without asking, or outside its sandbox.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: medium
kind: permissions-bypassed
sign: bypass-configured
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_bypass:
    Gained: 'bypass'
  selection_sandbox:
    Gained: 'sandbox-off'
    Change: ['added', 'changed']
  condition: selection_bypass or selection_sandbox
examples:
  match:
    - {inventory: [setting, permissions.defaultMode, changed], text: bypassPermissions, gained: bypass}
    - {inventory: [setting, sandbox_mode, added], text: danger-full-access, gained: sandbox-off}
  no-match:
    - {inventory: [setting, permissions.defaultMode, removed], text: bypassPermissions, traits: bypass}
    - {inventory: [setting, permissions.defaultMode, changed], text: acceptEdits}
