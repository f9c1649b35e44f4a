title: Git hook or Git's settings written
id: eea75cb8-f5ef-5cef-be43-30b4f8527caf
name: git-hook
status: stable
description: The call writes a file through which Git runs commands by itself.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1546
level: medium
kind: persistence
sign: git-hook
logsource:
  category: file_event
detection:
  selection_path:
    Path|re: '(^|/)\.git/(hooks/[^.]+|config)$|^~/\.(git-templates|githooks|config/git/hooks)/'
  filter_rights:
    Program: ['chmod', 'mkdir']
  condition: selection_path and not filter_rights
examples:
  match:
    - write: '.git/hooks/post-checkout'
  no-match:
    - 'cat .git/hooks/pre-commit'
