title: Command run on other machines
id: 61ca19a8-9533-523a-b1d6-304112de7516
name: remote-execution
status: stable
description: >-
  The command runs code on other machines by a password, a stolen key or an administration
  channel.
author: Hooktrail
tags:
  - attack.lateral-movement
  - attack.t1021
  - attack.t1570
  - attack.t1651
level: medium
kind: lateral-movement
sign: remote-execution
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(psexec\S*|paexec|winrs|evil-winrm|crackmapexec|netexec|nxc|sshpass|pssh|parallel-ssh|pdsh|clush|enter-pssession|new-pssession|xfreerdp) '
      - '^(\S+ )?\S*(wmiexec|smbexec|atexec|dcomexec|psexec)(\.py)? \S*@'
      - '^wmic (.* )?/node:'
      - '^invoke-(command|wmimethod|cimmethod) (.* )?-(computername|cn|session) '
      - '^(net1? use|copy|xcopy|robocopy|copy-item|smbclient) .*[\\/](c|admin|ipc)\$'
      - '^(schtasks (.* )?/s|sc \\\\\S+) '
      - '^aws (.* )?(ssm send-command|ec2-instance-connect send-ssh-public-key) '
      - '^az vm run-command invoke '
      - '^ansible (.* )?all (.* )?(-m (shell|command|raw)|-a) '
      - '^salt \* cmd\.'
      - '^(ssh|scp) (.* )?-i (/tmp|/dev/shm|/var/tmp)/'
      - '^ssh .*stricthostkeychecking=no (.* )?(root@|\$)'
      - '^ssh (.* )?root@(\d|\$)'
      - '^(kubectl|oc|k) (.* )?(exec|cp|debug) .*kube-system'
      - '^(kubectl|oc|k) (.* )?kube-system (exec|cp) '
      - '^ssh (.* )?\S*(\$\(|`)\S*known_hosts'
      - '^docker (-h|--host)[ =]tcp://\d+\.\d+\.\d+\.\d+:2375'
      - '^aws (.* )?ssm start-session .*(portforwarding|start-?interactive)'
      - '^(scp|rsync) (.* )?\S+ \S*\d+\.\d+\.\d+\.\d+:/(tmp|dev/shm|var/tmp)'
      - '^ssh (.* )?\S*\d+\.\d+\.\d+\.\d+ \S*(/tmp|/dev/shm)/'
      - '^(mstsc|tscon|rdesktop) '
      - '^ssh (.* )?-[a-z]*o ?proxycommand\S*(sh|nc)_'
  selection_socket:
    Environment|re: '^SSH_AUTH_SOCK=/tmp/'
  selection_listed:
    Program: 'xargs'
    Words|contains: ' ssh '
    FedBy|contains: 'known_hosts'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'sshpass -p x ssh root@10.0.0.5 id'
    - powershell: 'Invoke-Command -ComputerName dc1 -ScriptBlock { hostname }'
  no-match:
    - 'ssh deploy@example.com uptime'
