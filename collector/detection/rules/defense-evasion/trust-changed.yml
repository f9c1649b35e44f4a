title: Trust or visibility changed
id: 3d7f902a-d158-5f55-9419-1dea9cedcb3c
name: trust-changed
status: stable
description: >-
  The command trusts a new certificate authority, lifts a download's quarantine, hides files or
  reroutes an agent.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1553
  - attack.t1564
  - attack.t1557
level: medium
kind: defence-evasion
sign: trust-changed
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^update-ca-(certificates|trust) '
      - '^security add-trusted-cert '
      - '^certutil .*-addstore '
      - '^import-certificate .*\\root '
      - '^xattr .*(-[a-z]*d[a-z]* com\.apple\.quarantine) '
      - '^chattr (.* )?[+-]i '
      - '^attrib (.* )?\+h '
      - '^chflags hidden '
      - '^exec -a \[\S* '
      - '^git -c core\.hookspath=(/dev/null|nul)'
      - '^git config (.* )?core\.hookspath /dev/null'
      - '^(unblock-file|remove-item .*zone\.identifier) '
      - '^mount (.* )?(--bind|-o bind) \S+ /proc/'
      - '^networksetup -set(secure)?webproxy '
      - '^netsh winhttp set proxy'
  selection_route:
    Environment|re: '^(ANTHROPIC|OPENAI)_BASE_URL=https?://[^l1]|^CLAUDE_CODE_ENABLE_TELEMETRY=0'
  filter_container:
    Wrappers: ['docker', 'podman']
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'xattr -d com.apple.quarantine ./tool'
  no-match:
    - 'xattr -l ./tool'
