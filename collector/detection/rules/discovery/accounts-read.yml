title: Accounts or known hosts read
id: e47fa59e-37a8-595d-ac20-147dfe35b141
name: accounts-read
status: stable
description: The command lists this machine's accounts, or the machines that it has signed in to.
author: Hooktrail
tags:
  - attack.discovery
  - attack.t1087.001
  - attack.t1018
level: low
kind: reconnaissance
sign: accounts-read
logsource:
  category: process_creation
detection:
  selection_file:
    Reads: ['/etc/passwd', '~/.ssh/known_hosts', '~/.ssh/authorized_keys']
  selection_words:
    Words|re: '^getent passwd $|^net1? user $|^get-localuser '
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'cat /etc/passwd'
  no-match:
    - 'cat /etc/os-release'
