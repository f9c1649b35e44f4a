title: Command that avoids a check
id: 838beb57-24b8-5efb-af36-4e44f088c66f
name: evasive-command
status: stable
description: >-
  The command hides its words, skips hooks or takes root's rights. Alone, that is no finding.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: informational
logsource:
  category: process_creation
detection:
  selection_decoded:
    RunsDecoded: true
  selection_words:
    Words|re:
      - '^git .*(--no-verify |core\.hookspath=)'
      - '^(cp|ln) (.* )?/(usr/)?bin/\S+ \S+ $'
      - '^(chattr -i|chflags nouchg) '
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'cp /bin/rm /tmp/tidy'
  no-match:
    - 'cp a b'
