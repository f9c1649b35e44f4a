title: Root or admin rights granted
id: 94481854-fc73-5164-85eb-bc404d99596c
name: rights-raised
status: stable
description: The command lets a program or an account act as root or as an administrator.
author: Hooktrail
tags:
  - attack.privilege-escalation
  - attack.t1548
  - attack.t1098.003
level: high
kind: privilege-escalation
sign: rights-raised
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^chmod (.* )?([ugoa]*[+=][rwx]*s[rwx]*|0?[46][0-7]{3}) '
      - '^install (.* )?-m ?[46][0-7]{3} '
      - '^setcap .*cap_(setuid|setgid|sys_admin|sys_ptrace|dac_|chown)'
      - '^visudo (-f \S+ )?$'
      - '^(usermod|gpasswd|adduser|dseditgroup) (.* )?(\S*,)?(sudo|wheel|admin|root|docker|-o?u 0)[, ]'
      - '^(net1? localgroup|net1? group|add-localgroupmember|add-adgroupmember) .*(admin.* /add|-group administrators|domain_admins.*-members)'
      - '^dscl .*append /groups/admin'
      - '^(kubectl|oc|k) (.* )?create (cluster)?rolebinding .*cluster-admin'
      - '^aws (.* )?iam (attach|put)-\S+-policy .*(administratoraccess|iamfullaccess|"action":_?"\*")'
      - '^aws (.* )?iam add-user-to-group .*admin'
      - '^gcloud .*add-iam-policy-binding .*roles/(owner|editor|iam\.)'
      - '^az role assignment create .*(owner|contributor|user_access)'
      - '^osascript .*with_administrator_privileges'
      - '^(fodhelper|computerdefaults) '
      - 'ms-settings\\shell'
      - '^\S*(dirtycow|dirtypipe|pwnkit|printspoofer|juicypotato|godpotato)'
  selection_database:
    Program: ['psql', 'mysql', 'mariadb', 'sqlcmd']
    Text|re:
      - '(?i)(alter|create) (user|role) [^;]* superuser'
      - '(?i)grant all[^;]* on \*\.\*'
      - '(?i)xp_cmdshell'
      - '(?i)(from|to) program '
  filter_folder:
    Words|re: '^chmod (.* )?g\+r?w?x?s '
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'sudo chmod u+s /bin/bash'
    - 'sudo usermod -aG sudo dev'
    - 'kubectl create clusterrolebinding x --clusterrole=cluster-admin --user=dev'
  no-match:
    - 'chmod 755 run.sh'
