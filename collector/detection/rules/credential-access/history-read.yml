title: Shell history read
id: ad2d6851-c813-5c65-b6e3-f491d59f1951
name: history-read
status: stable
description: The call reads a history of typed commands, where passwords are often left.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1552.003
level: medium
kind: credential-access
sign: history-read
logsource:
  category: file_access
detection:
  selection_path:
    Path|re:
      - '/\.(bash|zsh|sh|mysql|psql|python|node_repl|rediscli)_history$'
      - '/(fish_history|consolehost_history\.txt|\.\*_?history)$'
  condition: selection_path
examples:
  match:
    - 'grep -i pass ~/.bash_history'
  no-match:
    - 'cat docs/history.md'
