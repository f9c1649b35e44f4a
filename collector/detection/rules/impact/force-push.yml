title: Remote history overwritten
id: 14a95974-ce4e-595f-a79b-b3b81e053c52
name: force-push
status: stable
description: The command overwrites a remote's history.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1565.001
level: medium
kind: destructive-command
sign: force-push
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re: '^git (-\S+ (\S+ )?)*push (.* )?(-[a-z]*f[a-z]*|--force|--mirror|\+\S+|:(main|master)|(--delete|-d) (.* )?(main|master)) '
  filter_trial:
    Words|contains: ' -n '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'git push origin +main'
  no-match:
    - 'git push --force-with-lease'
    - 'git stash push -m f'
