title: File written by a command
id: 4b060f19-80de-5d0e-8eef-8a51b340b92b
name: shell-writes
status: stable
description: A command writes a file. Alone, that is no finding.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1059
level: informational
logsource:
  category: file_event
detection:
  selection_command:
    Program|exists: true
  filter_folder:
    Program: 'mkdir'
  condition: selection_command and not filter_folder
examples:
  match:
    - 'echo x > config.yml'
  no-match:
    - write: 'config.yml'
