title: Log or history file overwritten
id: e76821fd-6003-547e-90f5-964c62555717
name: logs-changed
status: stable
description: >-
  The call changes or removes the system's logs, a shell's history or an agent's transcripts.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1070.002
  - attack.t1070.003
level: high
kind: defence-evasion
sign: logs-changed
logsource:
  category: file_event
detection:
  selection_path:
    Path|re:
      - '^/var/log(/(\*.*|auth\.log.*|secure.*|syslog.*|messages.*|[wbu]tmp|lastlog|audit.*|journal.*|system\.log|kern\.log))?$'
      - '^/var/audit'
      - '^/etc/audit/'
      - '/winevt/logs'
      - '^~/\.(bash|zsh|sh)_history$'
      - 'consolehost_history\.txt$'
      - '^~/\.(claude/(projects(/[^/]+)?(/.*\.jsonl|/\*)?$|history\.jsonl)|codex/(sessions|history\.jsonl))'
  selection_edited:
    Path|startswith: '/var/log/'
    Program: ['sed', 'perl', 'truncate', 'shred', 'rm', 'find', 'ln', 'dd']
  filter_folder:
    Program: 'mkdir'
  condition: 1 of selection_* and not filter_folder
examples:
  match:
    - 'cat /dev/null > /var/log/auth.log'
  no-match:
    - 'echo x >> logs/app.log'
