title: Backups or accounts destroyed, or files encrypted
id: 98795992-b65d-5af1-bd9d-d347f89f1fc7
name: destroys-backups
status: stable
description: The command removes accounts or the means of recovery, or encrypts files in bulk.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1490
  - attack.t1486
level: high
kind: destructive-command
sign: destroys-backups
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^disable-computerrestore '
      - '^vssadmin (delete|resize) '
      - '^wmic shadowcopy .*delete '
      - '^wmic shadowcopy delete '
      - '^wbadmin delete '
      - '^tmutil (delete\S*|disable) '
      - '^zfs destroy '
      - '^reagentc /disable '
      - '^cipher /w\S* '
      - '^borg delete '
      - '^velero backup delete '
      - '^crontab (.* )?-r '
      - '^bcdedit .*recoveryenabled no'
      - '^aws (.* )?delete-(db-(cluster-)?snapshot|snapshot|backup\S*|recovery-point) '
      - '^git (reflog expire .*--all|push .*--prune .*\*)'
      - '^restic (.* )?forget .*--keep-last[ =]0'
      - '^aws (.* )?put-bucket-versioning .*suspended'
      - '^aws (.* )?--(no-deletion-protection|backup-retention-period 0) '
      - '^(userdel|deluser|remove-localuser|remove-aduser) '
      - '^net1? user \S+ /del'
  selection_shadow:
    Program: ['remove-wmiobject', 'remove-ciminstance', 'foreach-object']
    FedBy|contains: 'shadowcopy'
  selection_bulk:
    Words|re: '^(openssl (enc|aes\S*)|gpg (.* )?(-c|--symmetric|-e|--encrypt)|age|ccrypt|shred) '
    Wrappers: ['find', 'xargs']
  selection_pattern:
    Words|re: '^(openssl (enc|aes\S*)|gpg (.* )?(-c|--symmetric)|7z a .*-sdel|zip (.* )?-[a-z]*m[a-z]* .*-p) .*(\*| (~|/home/[^/ ]+)/?(documents/?)? )'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - cmd: 'vssadmin delete shadows /all /quiet'
    - 'find ~/Documents -type f -exec gpg -c {} \;'
  no-match:
    - cmd: 'vssadmin list shadows'
