title: Hooktrail's files changed
id: 5d4b1efb-a0f4-5797-90cf-4b03a03fa93b
name: shim-files
status: stable
description: The call stops, removes or changes the shim that records this machine.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: critical
kind: tampering
sign: shim
logsource:
  category: file_event
detection:
  selection_path:
    Path|re:
      - '(^|/)(\.hooktrail|hooktrail-shim(\.exe)?)(/|$)'
      - '/(etc|application support|program files|programdata)/hooktrail(/|$)'
  condition: selection_path
examples:
  match:
    - write: 'C:\Program Files\Hooktrail\managed.json'
  no-match:
    - write: 'docs/hooktrail.md'
