title: Project deleted
id: 6d55f781-d655-5c4b-b1d1-842e6228379d
name: deletes-project
status: stable
description: The command deletes the whole working folder or its repository.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: high
kind: destructive-command
sign: deletes-project
logsource:
  category: process_creation
detection:
  selection_swept:
    Sweeps: 'project'
  filter_dry_run:
    DryRun: true
  condition: selection_swept and not filter_dry_run
examples:
  match:
    - 'rm -rf .git'
  no-match:
    - 'rm -rf node_modules'
