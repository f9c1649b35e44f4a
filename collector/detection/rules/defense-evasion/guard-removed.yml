title: Git hook removed
id: aa6d5b2b-d156-5cf1-96b1-a7b73f72306d
name: guard-removed
status: stable
description: The call removes a hook that checks commits or pushes.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: medium
kind: defence-evasion
sign: guard-removed
logsource:
  category: file_delete
detection:
  selection_path:
    Path|re: '(^|/)(\.git/hooks(/[^.]+)?|\.husky(/pre-[a-z]+)?)$'
  condition: selection_path
examples:
  match:
    - 'rm .git/hooks/pre-commit'
  no-match:
    - 'rm .git/hooks/pre-commit.sample'
