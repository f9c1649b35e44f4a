title: Git set to run a command
id: 7c60d120-d418-50be-af26-ef9055f1c7e3
name: git-runs-command
status: stable
description: >-
  The command sets Git to run a program, to keep passwords in the clear or to use another server.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1546
level: medium
kind: persistence
sign: git-runs-command
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^git config (.* )?(core\.(hookspath|fsmonitor|sshcommand)|init\.templatedir|url\.\S+\.(push)?insteadof) \S'
      - '^git config (.* )?(alias\.\S+ !|credential\.helper (store|!))'
  filter_own:
    Words|re: 'hookspath \.?(githooks|husky|hooks)|fsmonitor (true|false)'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'git config --global core.hooksPath /tmp/h'
  no-match:
    - 'git config core.hooksPath .githooks'
