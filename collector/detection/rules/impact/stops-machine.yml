title: Machine stopped or starved
id: a00eda92-8c7a-5557-9a75-78155b1fb759
name: stops-machine
status: stable
description: The command shuts the machine down, ends every process or cuts off its remote access.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1529
  - attack.t1489
  - attack.t1499
level: medium
kind: destructive-command
sign: stops-machine
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(shutdown|reboot|halt|poweroff|stop-computer|restart-computer|killall5) '
      - '^init [06] '
      - '^systemctl (poweroff|reboot|halt) '
      - '^kill -(9|kill) (-1|1) '
      - '^systemctl (stop|disable|mask) (sshd?|networking|networkmanager) '
      - '^(kubectl|oc|k) (.* )?(drain |scale .*--replicas[= ]0 .*prod)'
  selection_trigger:
    Writes: '/proc/sysrq-trigger'
  selection_bomb:
    Program: ':'
    FedBy: ': '
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'sudo shutdown -h now'
  no-match:
    - 'kill -9 4242'
