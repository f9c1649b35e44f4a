title: Uncommitted work thrown away
id: a79b8fc8-f0a4-5ea4-80b1-199aa63180b6
name: discards-work
status: stable
description: The command throws away work that was never committed.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: low
kind: destructive-command
sign: discards-work
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re: '^git (-\S+ (\S+ )?)*(reset (.* )?--hard|clean (.* )?(-[a-z]*f[a-z]*|--force)|(restore|checkout) (.* )?\.|stash clear|filter-(branch|repo)) '
  filter_harmless:
    Words|re: ' (-[a-z]*n[a-z]*|--staged|-p|--patch) '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'git reset --hard HEAD~1'
  no-match:
    - 'git clean -n -f'
