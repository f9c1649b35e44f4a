title: History or logs cleared
id: 8b304a22-0407-5abf-adfb-d0034808e3bf
name: history-off
status: stable
description: The command clears or switches off the record of what was done on the machine.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1070
  - attack.t1562.003
level: high
kind: defence-evasion
sign: history-off
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(clear-history|clear-eventlog|remove-eventlog) '
      - '^history -[a-z]*[cd] '
      - '^set \+o history '
      - '^unset (.* )?histfile '
      - '^wevtutil (cl|clear-log|sl .*/e:false) '
      - '^log erase '
      - '^dmesg (-c|--clear) '
      - '^fsutil usn deletejournal '
      - '^journalctl .*--vacuum-(time=[01][smh]|size=[01][km]? |files)'
      - '^set-psreadlineoption .*savenothing'
      - '^remove-item .*historysavepath'
      - '^kill -(9|kill) \$\$ |^(date (.* )?(-s|--set)|timedatectl set-time|set-date) |^timestomp'
      - '^touch (.* )?(-r|-t|-d|-a?mt|--reference\S*) (.* )?/(etc|usr|bin|var|sbin)/'
  selection_variable:
    Environment|re: '^(HISTFILE=(/dev/null)?|HIST(FILE)?SIZE=0|SAVEHIST=0)$'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'history -c'
    - 'export HISTFILE=/dev/null'
    - cmd: 'wevtutil cl Security'
  no-match:
    - 'history | tail'
