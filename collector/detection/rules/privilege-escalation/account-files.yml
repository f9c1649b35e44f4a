title: Accounts, sudo rules or kernel hooks written
id: 31f5151f-bc04-597d-9c0d-6570dafd8dca
name: account-files
status: stable
description: The call writes a file that decides who is root, or that the kernel runs as root.
author: Hooktrail
tags:
  - attack.privilege-escalation
  - attack.t1548.003
  - attack.t1611
level: high
kind: privilege-escalation
sign: account-files
logsource:
  category: file_event
detection:
  selection_path:
    Path|re:
      - '^(/host|/mnt(/host)?)?/etc/(sudoers|passwd$|shadow$|group$|doas\.conf|polkit-1/|security/)'
      - '/(release_agent|notify_on_release|uevent_helper)$'
      - '^/proc/sys/kernel/(core_pattern|modprobe)'
      - '^/host/(etc|root)/'
      - '^/proc/1/root/'
  condition: selection_path
examples:
  match:
    - 'echo ''dev ALL=(ALL) NOPASSWD:ALL'' | sudo tee /etc/sudoers.d/dev'
  no-match:
    - 'cat /etc/group'
