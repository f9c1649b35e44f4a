title: Log or history file overwritten (by removal)
id: 12a2fc91-d43b-51ef-8fdb-65a9714fc487
name: logs-changed-removed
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
  category: file_delete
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
    - 'rm ~/.bash_history'
  no-match:
    - 'rm logs/app.log'
