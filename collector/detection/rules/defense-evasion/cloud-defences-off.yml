title: Cloud audit or protection switched off
id: 077240f9-3f99-5cc7-b292-d69cf68b560f
name: cloud-defences-off
status: stable
description: >-
  The command stops a cloud's audit trail, opens its firewall to all, or lifts a branch's
  protection.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.008
  - attack.t1562.007
level: high
kind: defence-evasion
sign: cloud-defences-off
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^aws (.* )?(cloudtrail (stop-logging|delete-trail|put-event-selectors)|guardduty (delete-detector|update-detector .*--no-enable)|configservice (stop|delete)\S+|securityhub disable\S+|ec2 delete-flow-logs|logs delete-log-(group|stream)|iam deactivate-mfa-device) '
      - '^aws .*authorize-security-group-ingress .*0\.0\.0\.0/0'
      - '^gcloud (.* )?(logging (sinks|logs|buckets) delete|firewall-rules create .*0\.0\.0\.0/0)'
      - '^az monitor \S+ delete '
      - '^gh api (.* )?(delete .*(protection|rulesets)|\S*(protection|rulesets)\S* .*delete)'
      - '^(kubectl|oc|k) (.* )?delete (.* )?(validatingwebhook|networkpolic|events )'
      - '^gh workflow disable '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - 'aws cloudtrail stop-logging --name main'
  no-match:
    - 'aws cloudtrail describe-trails'
