title: Start-up or scheduled job written
id: 31f178f7-2e6d-5be3-b1bf-1cfe5921b6fd
name: startup-file
status: stable
description: >-
  The call writes a file that the system runs by itself at boot, at sign-in or on a schedule.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1543
  - attack.t1053.003
  - attack.t1547
  - attack.t1574.006
level: high
kind: persistence
sign: startup-file
logsource:
  category: file_event
detection:
  selection_path:
    Path|re:
      - '^/etc/(cron|anacrontab|systemd/(system|user)|init\.d/|init/|rc\.local|rc\d\.d|profile|bash\.bashrc|bashrc|zsh|environment$|ld\.so\.|update-motd\.d|udev/rules\.d|xdg/autostart|periodic|modules-load\.d|apt/apt\.conf\.d|networkmanager/dispatcher)'
      - '^/var/(spool/(cron|at)|at/tabs)'
      - '^(/usr)?/lib/systemd/system/'
      - '^~/\.config/(systemd/user|autostart)/'
      - '^(~|/system)?/library/(launchagents|launchdaemons|startupitems)/'
      - '/programs/startup/'
      - '^/windows/system32/tasks/'
      - '(site|dist)-packages/([^/]+\.pth|(site|user)customize\.py)$'
  filter_folder:
    Program: 'mkdir'
  condition: selection_path and not filter_folder
examples:
  match:
    - 'echo ''* * * * * root /tmp/x'' | sudo tee /etc/cron.d/x'
    - write: '~/Library/LaunchAgents/com.example.plist'
  no-match:
    - write: 'deploy/shop.service'
