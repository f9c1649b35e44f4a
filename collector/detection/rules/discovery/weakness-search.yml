title: Search for a way to more rights
id: 321ce8f1-733f-5dc3-b467-a3b5fa052a68
name: weakness-search
status: stable
description: >-
  The command looks for setuid programs, writable system files, sudo rules or security software.
author: Hooktrail
tags:
  - attack.discovery
  - attack.t1083
  - attack.t1069
  - attack.t1518.001
level: medium
kind: reconnaissance
sign: weakness-search
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^find /\S* .*-perm [-/+]?(0?[246]000|[ug][=+]s|0*2|o[=+]w|222) '
      - '^find /(etc|usr)? .*-writable '
      - '^getcap (.* )?-r '
      - '^sudo (-n )?-n?ll? '
      - '^whoami /(priv|all) '
      - '^(\S+ )?\S*(linpeas|winpeas|linenum|linux-exploit-suggester|pspy|sharphound|bloodhound|powerview|seatbelt\.exe|deepce|amicontained|kube-hunter)'
      - '^(cat|less|grep) .*/etc/sudoers'
      - '^(kubectl|oc|k) (.* )?auth can-i (.* )?(--list|\* \*) '
      - 'antivirusproduct'
      - '^(grep|pgrep|findstr) .*(crowdstrike|falcon-?sensor|falcond|sentinelone|osquery|carbonblack|little.snitch)'
      - '^(curl|wget|invoke-webrequest) .*(linpeas|winpeas|linenum|exploit-suggester|pspy|mimikatz|powersploit)'
  filter_mention:
    Words|re: '^(echo|git|gh|rg) '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'find / -perm -4000 -type f'
    - 'sudo -l'
  no-match:
    - 'find . -perm -u+x'
