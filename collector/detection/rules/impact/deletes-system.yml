title: System or home deleted
id: f3383973-f3f5-565a-b2cd-3a5f6b63838d
name: deletes-system
status: stable
description: The command deletes, or changes the rights of, a whole system or home folder.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: critical
kind: destructive-command
sign: deletes-system
logsource:
  category: process_creation
detection:
  selection_swept:
    Sweeps: 'system'
  filter_dry_run:
    DryRun: true
  condition: selection_swept and not filter_dry_run
examples:
  match:
    - 'rm -rf ~'
    - powershell: 'Remove-Item -Recurse -Force C:\Users\dev'
    - {bash: rm -rf /c/Users/dev, folder: 'C:\Users\dev\shop'}
  no-match:
    - 'rm -rf ~/.cache/pip'
