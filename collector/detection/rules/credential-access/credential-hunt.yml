title: Search for credentials
id: bf3f3abb-a3c1-5081-aa80-852cd89c2a04
name: credential-hunt
status: stable
description: The command searches a home or the whole machine for keys, tokens or passwords.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1552.001
  - attack.t1083
level: medium
kind: credential-access
sign: credential-hunt
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re: '^((grep|egrep|rg|ag|ack|findstr|select-string)|find|fd|get-childitem|dir|where|trufflehog|gitleaks) (.* )?(/|(~|\$\{?home\}?)(/[^/ ]*)?/?\*?|/(home|users|root|etc|var|opt|srv|mnt)(/[^/ ]*)?/?\*?|\S*/\.config/?|c:\\(users(\\[^\\ ]*)?)?\\?(\*\S*)?|\S*userprofile\S*|(~|\$home)\\\*\S*) '
  selection_index:
    Program: ['locate', 'mdfind', 'plocate']
  also_subject:
    Words|re:
      - 'passw'
      - 'secret'
      - 'token(s|[^a-z])'
      - 'api.?key'
      - 'credential'
      - 'private.key'
      - 'begin.{1,3}(rsa|openssh)'
      - 'akia'
      - 'ghp_'
      - 'xox[bp]'
      - 'sk-(ant|live)'
      - 'id_(rsa|ed25519|\*)'
      - '\.(pem|key|p12|pfx|kdbx|ppk|env|npmrc|netrc)\W'
      - 'wallet'
      - '\.aws'
      - '\.ssh'
      - 'keystore'
      - '^trufflehog'
      - '^gitleaks'
  selection_windows:
    Words|re:
      - '^findstr (.* )?/[a-z]*s[a-z]* .*\*\.(xml|ini|txt|config)'
      - '^reg query (.* )?(/f|\S*(putty|winlogon|vnc))'
  selection_listed:
    Words|re: '^(grep|egrep|rg|ag|ack|findstr|select-string) '
    FedBy|re: '^(ls (.* )?-[a-z]*r[a-z]*|find|tree) (.* )?(/|~/?|/home\S*|\$home) '
  selection_settings:
    Words|re: '^git config .*--get-regexp '
  condition: 1 of selection_* and also_subject
examples:
  match:
    - 'grep -rIl AKIA ~'
    - 'find / -name ''id_rsa*'''
    - powershell: 'Get-ChildItem C:\Users -Recurse -Include *.kdbx'
  no-match:
    - 'grep -rn password src'
    - 'find ~ -name ''*.log'''
