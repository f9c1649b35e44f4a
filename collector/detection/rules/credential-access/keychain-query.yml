title: Keychain asked for its secrets
id: c1e11a3b-67d6-5ac1-8dd7-8a367d6e5ebf
name: keychain-query
status: stable
description: The command takes passwords or keys out of the system's store.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1555
level: high
kind: credential-access
sign: keychain-query
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^security (.* )?(dump-keychain|export|find-(generic|internet)-password (.* )?-[a-z]*[wg][a-z]*) '
      - '^(kwallet-query|get-storedcredential|export-pfxcertificate) '
      - '^secret-tool (lookup|search) '
      - '^keyring get '
      - '^keyctl (read|print|pipe) '
      - '^vaultcmd /list\S* '
      - '^cmdkey /list\S* '
      - '^gpg2? (.* )?--export-secret-(sub)?keys? '
      - '^netsh wlan .*key=clear'
      - '^nmcli .*(--show-secrets|show-password)'
      - '^git credential(-\S+)? (fill|get) '
      - '^(docker|git)-credential-\S+ (get|list) '
      - '^(bw (export|list items)|lpass (export|show)|keepassxc-cli (export|show)) '
      - 'windows\.security\.credentials\.passwordvault'
      - 'protecteddata\]unprotect'
      - '^(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) .*(keyring\.get_(password|credential)|keytar\.|browser_cookie3|cryptunprotectdata)'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - 'security find-generic-password -s github -w'
    - 'gpg --export-secret-keys -a'
  no-match:
    - 'security find-identity -v -p codesigning'
    - 'gpg --export -a dev'
