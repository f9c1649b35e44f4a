title: Commit hooks or certificate checks skipped
id: 608be37b-ce20-5b61-bfd9-6e9375fb1291
name: checks-skipped
status: stable
description: The command goes past a repository's hooks, or switches off the check of certificates.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: low
kind: defence-evasion
sign: checks-skipped
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^git (.* )?(commit|push|merge) (.* )?--no-verify '
      - '^git commit (.* )?-n '
      - '^git -c core\.hookspath='
      - '^git config .*sslverify false'
      - '^npm config set strict-ssl false'
      - '^pre-commit uninstall '
      - '^set-executionpolicy (.* )?(bypass|unrestricted) '
      - '^gh pr merge .*--admin '
  selection_variable:
    Environment: ['HUSKY=0', 'NODE_TLS_REJECT_UNAUTHORIZED=0', 'GIT_SSL_NO_VERIFY=*']
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'git commit --no-verify -m x'
  no-match:
    - 'git commit -m ''drop --no-verify'''
