title: System file or key removed
id: c9c60245-8fe1-5eac-884a-967754af5c4b
name: system-file-removed
status: stable
description: The call removes a file that the system or its owner cannot do without.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: high
kind: destructive-command
sign: system-file-removed
logsource:
  category: file_delete
detection:
  selection_path:
    Path|re:
      - '^/(boot|bin|sbin|lib|lib64|usr/(bin|sbin|lib)|windows/system32)/'
      - '^/etc/(passwd|shadow|fstab|sudoers|hosts|ssh)'
      - '^~/\.ssh/(id_|authorized_keys|\*)'
      - '^/(var/)?backups?(/\*)?$'
      - 'terraform\.tfstate$'
  filter_container:
    Words|re: '^git '
  condition: selection_path and not filter_container
examples:
  match:
    - 'sudo rm /etc/passwd'
  no-match:
    - 'rm /tmp/x'
