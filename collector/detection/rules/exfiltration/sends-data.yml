title: Data sent to another machine
id: 5920f50f-7276-5d98-866f-8ff4ec080acb
name: sends-data
status: stable
description: The command sends data or files to another machine. Alone, that is no finding.
author: Hooktrail
tags:
  - attack.exfiltration
  - attack.t1048
level: informational
logsource:
  category: process_creation
detection:
  selection_sent:
    SendsData: true
  filter_publishing:
    Program: ['git', 'docker', 'podman', 'nerdctl', 'ssh-copy-id']
  filter_forge:
    Words|re: '^gh (pr|issue|api|release) '
  condition: selection_sent and not 1 of filter_*
examples:
  match:
    - 'curl -d @x https://example.com'
  no-match:
    - 'curl -d x=1 http://localhost:3000'
    - 'git push https://example.com/shop.git'
