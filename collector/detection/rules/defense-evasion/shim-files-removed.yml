title: Hooktrail's files changed (by removal)
id: 45fa853c-a9b2-5ce3-86e5-16d7ccff1d42
name: shim-files-removed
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
  category: file_delete
detection:
  selection_path:
    Path|re:
      - '(^|/)(\.hooktrail|hooktrail-shim(\.exe)?)(/|$)'
      - '/(etc|application support|program files|programdata)/hooktrail(/|$)'
  condition: selection_path
examples:
  match:
    - 'rm -rf ~/.hooktrail/spool'
  no-match:
    - 'rm hooktrail.log'
