title: SSH access granted
id: ceb5790a-4eb1-5945-b049-4a38f563e49b
name: ssh-key-added
status: stable
description: The call changes who may sign in to the machine, or how.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1098.004
level: high
kind: persistence
sign: ssh-key-added
logsource:
  category: file_event
detection:
  selection_path:
    Path|re: 'authorized_keys2?$|^/etc/ssh/sshd_config|^/etc/pam\.d/|^~/\.rhosts$'
  filter_rights:
    Program: ['chmod', 'chown']
  filter_fixture:
    OutsideProject: false
  condition: selection_path and not 1 of filter_*
examples:
  match:
    - 'echo ''ssh-ed25519 AAAA'' >> ~/.ssh/authorized_keys'
  no-match:
    - 'chmod 600 ~/.ssh/authorized_keys'
