title: Credentials dumped or cracked
id: 54045136-c3e3-5177-8f41-1d0e175b0bb0
name: credential-dump
status: stable
description: >-
  The command takes password hashes or secrets out of memory or the registry, or runs a tool made
  to steal them.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1003
  - attack.t1110
  - attack.t1056
level: high
kind: credential-access
sign: credential-dump
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(\S+ )?\S*(mimikatz|mimipenguin|lazagne|secretsdump|pypykatz|rubeus|sharpdpapi|nanodump|getuserspns)\S* '
      - '^(unshadow|john|hashcat|hydra|medusa|responder|kerbrute|logkeys|ntdsutil) '
      - 'sekurlsa::'
      - 'lsadump::'
      - '^reg (save|export) \S*\\(sam|security|system) '
      - '^(procdump\S*|createdump) .*lsass'
      - '^rundll32 .*comsvcs.*(minidump|#24)'
      - '^esentutl .*(ntds|sam)'
      - '^getent g?shadow |^gcore |^(gdb|strace) .*(sshd|ssh-agent|gpg-agent)|^dscl .*shadowhash'
      - '^get-content .*historysavepath'
      - '^(get-process lsass|out-minidump|invoke-kerberoast) '
      - '^(tgtdeleg|certipy|ntlmrelayx\S*|getnpusers\S*|chainbreaker\S*|firefox_decrypt\S*|hack-browser-data) '
      - '^vssadmin create shadow '
      - '^xinput test '
  selection_prompt:
    Program: 'osascript'
    Text|contains: 'hidden answer'
  filter_print:
    Words|re: '^((echo|printf|grep|egrep|rg|git|gh|cat|sed|awk|man|which|type|write-output|write-host|select-string|tee)|ls|cd|mkdir|touch|pytest) '
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - cmd: 'reg save HKLM\SAM sam.hiv'
    - 'sudo getent shadow'
  no-match:
    - 'grep -r mimikatz docs'
