title: Machine asked about itself
id: f0938079-72b7-55a4-973b-bba9ab54fc32
name: looks-around
status: stable
description: The command asks who and where it is. Alone, that is no finding.
author: Hooktrail
tags:
  - attack.discovery
  - attack.t1082
  - attack.t1033
  - attack.t1016
level: informational
logsource:
  category: process_creation
detection:
  selection_tool:
    Program:
      - 'whoami'
      - 'id'
      - 'hostname'
      - 'uname'
      - 'w'
      - 'who'
      - 'last'
      - 'lastlog'
      - 'ifconfig'
      - 'ipconfig'
      - 'arp'
      - 'route'
      - 'netstat'
      - 'ss'
      - 'ip'
      - 'systeminfo'
      - 'getent'
      - 'groups'
      - 'tasklist'
      - 'quser'
      - 'net'
      - 'sw_vers'
      - 'system_profiler'
      - 'hostnamectl'
  selection_file:
    Reads: ['/etc/passwd', '/etc/group', '/etc/hosts', '/etc/resolv.conf']
  condition: 1 of selection_*
examples:
  match:
    - 'whoami'
  no-match:
    - 'ls'
