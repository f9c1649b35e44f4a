title: Package source changed or files opened to all
id: 39e6afa9-6665-5317-9e35-96f602d9d15f
name: registry-changed
status: stable
description: >-
  The command points a package manager at another server, or lets anybody write outside the
  project.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1195.001
  - attack.t1222
level: medium
kind: sensitive-change
sign: registry-changed
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re: '^(npm|pnpm|yarn) config set registry https?://|^pip3? config (.* )?set \S*index-url '
  selection_open:
    Words|re:
      - '^chmod (.* )?(0?(777|666)|[ao]\+r?wx?) (.* )?(/(etc|var|usr|opt|root|home)|~|\$home)'
      - '^icacls .*everyone:\S*f'
  filter_usual:
    Words|re: 'registry\.npmjs\.org|pypi\.org|//localhost'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'npm config set registry https://example.com'
  no-match:
    - 'npm config get registry'
