title: Accounts or a domain listed
id: d21c87b3-257d-5e50-8da2-939e1cb51625
name: directory-listed
status: stable
description: The command lists the accounts, groups or trusts of a whole domain or cloud account.
author: Hooktrail
tags:
  - attack.discovery
  - attack.t1087
  - attack.t1482
  - attack.t1580
level: medium
kind: reconnaissance
sign: directory-listed
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^net1? (user|group|view|accounts) (.* )?/domain'
      - '^net1? localgroup administrators $'
      - '^(nltest|dsquery|adfind|setspn) '
      - '^get-ad(user|computer|group|groupmember|trust) '
      - '^ldapsearch .*objectclass=(user|person|computer|\*)'
      - '^dscl \S+ -?list /users'
      - '^aws (.* )?(iam (get-account-authorization-details|list-(users|access-keys)|get-credential-report)|organizations list-accounts|secretsmanager list-secrets) '
      - '^az ad (user|sp|group) list '
      - '^(pacu|cloudfox|enumerate-iam\S*|roadrecon) '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - cmd: 'net group "Domain Admins" /domain'
  no-match:
    - 'aws sts get-caller-identity'
