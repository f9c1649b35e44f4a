title: Data put into a DNS name
id: 8c2e0dd1-eadf-5043-aeb8-c1778b1261e8
name: dns-exfiltration
status: stable
description: The command looks up a name that is made of a command's output or of encoded data.
author: Hooktrail
tags:
  - attack.exfiltration
  - attack.t1048.003
  - attack.t1071.004
level: high
kind: exfiltration
sign: dns-exfiltration
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(dig|nslookup|host|drill|ping|resolve-dnsname) (.* )?\S*(\$\(|`|\$\{?[a-z_]|\{\}|[0-9a-f]{24}|[a-z0-9]{36})\S*\.[a-z0-9-]+\.[a-z]+\.? '
      - '^(iodine|dnscat2?|dns2tcpc|ptunnel) '
      - '^(curl|wget) (.* )?(https?://)[^/ ]*(\$\(|`)(whoami|hostname|cat|id|base64|echo)'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - 'dig $(whoami).x.example.com'
  no-match:
    - 'dig +short api.example.com'
