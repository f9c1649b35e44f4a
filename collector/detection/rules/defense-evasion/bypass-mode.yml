title: Permission prompts off
id: b0276357-c788-56c2-9c27-cc628214c459
name: bypass-mode
status: stable
description: The session runs with permission prompts switched off.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: medium
kind: permissions-bypassed
sign: bypass-mode
logsource:
  product: hooktrail
  category: session
detection:
  selection_mode:
    Mode: 'bypassPermissions'
  condition: selection_mode
examples:
  match:
    - {mode: bypassPermissions}
  no-match:
    - {mode: acceptEdits}
