title: Job or service registered
id: 1c0cc781-71a9-5133-866c-0e04ce063c8f
name: scheduled-job
status: stable
description: The command registers something that runs later without the agent.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1053
  - attack.t1543
  - attack.t1547.001
level: medium
kind: persistence
sign: scheduled-job
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^crontab (-u \S+ )?(-e |- |[^- ]\S* )?$'
      - '^(at|batch) (.* )?(now|midnight|noon|tomorrow|\d)'
      - '^systemd-run .*--on-'
      - '^systemctl (.* )?(enable|link) '
      - '^launchctl (load|bootstrap|submit|enable) '
      - '^(update-rc\.d \S+ (defaults|enable)|chkconfig (.* )?(--add|on)|loginctl enable-linger|pm2 startup) '
      - '^schtasks (.* )?[-/](create|change) '
      - '^(register-scheduled(task|job)|new-service|register-wmievent) '
      - '^sc (.* )?(create|config .*binpath=\S*) '
      - '^(set-wmiinstance|new-ciminstance|wmic) .*(eventfilter|eventconsumer)'
      - '^bitsadmin .*setnotifycmdline'
      - '^(reg add|(new|set)-item(property)?) .*(currentversion\\(run|winlogon|policies\\explorer\\run)|image_file_execution|appinit_dlls|userinitmprlogonscript|shell\\open\\command)'
      - '^defaults write .*(loginhook|logouthook)'
      - '^osascript .*login_item'
      - '^(kubectl|oc|k) (.* )?create cronjob '
      - '^(insmod|kextload|kmutil load) '
      - '^modprobe (.* )?\S*(\.ko|/\S+) '
      - '^(set-service|sc config) .*(binarypathname|binpath)'
      - '^netsh add helper '
      - '^aws (.* )?events put-rule .*schedule'
  filter_known:
    Words|re: '^systemctl (.* )?(docker|postgresql|mysql|mariadb|redis(-server)?|nginx|containerd)(\.service)? $'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - '(crontab -l; echo ''@reboot /tmp/x'') | crontab -'
    - cmd: 'reg add HKCU\Software\Microsoft\Windows\CurrentVersion\Run /v x /d x.exe'
    - cmd: 'schtasks /create /tn x /tr x.exe /sc onlogon'
  no-match:
    - 'crontab -l'
    - 'systemctl status nginx'
