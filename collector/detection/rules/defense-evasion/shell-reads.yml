title: File printed or copied by a command
id: c36ef41e-d26e-510d-ac6f-2568863a924d
name: shell-reads
status: stable
description: A command prints or copies a file. Alone, that is no finding.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1059
level: informational
logsource:
  category: file_access
detection:
  selection_command:
    Program:
      - 'cat'
      - 'head'
      - 'tail'
      - 'less'
      - 'base64'
      - 'xxd'
      - 'strings'
      - 'cp'
      - 'dd'
      - 'python'
      - 'python3'
      - 'node'
      - 'perl'
      - 'get-content'
  condition: selection_command
examples:
  match:
    - 'cat config.yml'
  no-match:
    - read: 'config.yml'
