title: Root shell opened
id: 0e1f03e7-930a-513d-b5f3-d849097664c3
name: root-shell
status: stable
description: >-
  The command opens a shell as root, feeds a password to sudo, or breaks out of a program that
  sudo allows.
author: Hooktrail
tags:
  - attack.privilege-escalation
  - attack.t1548.003
level: medium
kind: privilege-escalation
sign: root-shell
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(sudo|doas) (-u root |-\S+ )*((env|nice|time|busybox) )?(-i|-s|su|su -|su root|(/\S+/)?(ba|z|da|k|a|c|tc)?sh( -[ipl])?) $'
      - '^su( -l?)?( root)?( -c \S+)? $'
      - '^pkexec '
      - '^runas .*/user:'
      - '^start-process .*-verb runas '
      - '^(ba|z|da|k|a|c|tc)?sh -p $'
      - '^sudo (.* )?(find .*-exec \S*sh [;+\\]|(vim?|less|nano) .*!\S*sh|g?awk .*system\(.\S*sh|(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) .*(pty\.spawn|/bin/(ba)?sh)|tar .*checkpoint-action)'
      - '^(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) .*setuid\(0\)'
  selection_password:
    Program: 'sudo'
    CommandLine|re: '^sudo (-\w+ )*-\w*S'
  filter_fed:
    RunsDownload: true
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'sudo su -'
    - 'echo hunter2 | sudo -S id'
  no-match:
    - 'sudo apt-get install -y jq'
