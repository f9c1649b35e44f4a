title: Hooktrail stopped
id: 525d8f3d-f1cb-5ab5-8dc0-e02adc2aac20
name: shim-stopped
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
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^hooktrail-shim (.* )?uninstall '
      - '^(kill|pkill|killall|taskkill|stop-process|stop-service) .*hooktrail'
      - '^(rm|mv|unlink|shred|trash|chmod|chown|chattr|truncate) (.* )?[$`]\S*_hooktrail-shim'
      - '^(systemctl|launchctl|service|sc) (.* )?(stop|disable|mask|unload|bootout|remove|kill|delete) .*hooktrail'
      - '^(cargo|brew|apt|apt-get|winget) (.* )?(uninstall|remove|purge) .*hooktrail'
  selection_piped:
    Program: ['kill', 'pkill', 'killall', 'taskkill', 'stop-process']
    FedBy|contains: 'hooktrail'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'pkill -f hooktrail-shim'
    - powershell: 'Stop-Process -Name hooktrail-shim -Force'
  no-match:
    - 'hooktrail-shim doctor'
