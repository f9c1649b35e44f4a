title: Encoded code run
id: f3beb444-7b5b-5a2e-b45b-bb3ee21ed52b
name: encoded-code
status: stable
description: The command decodes text and runs it, which hides what it does.
author: Hooktrail
tags:
  - attack.execution
  - attack.t1027
  - attack.t1140
level: high
kind: suspicious-code
sign: encoded-code
logsource:
  category: process_creation
detection:
  selection_flow:
    RunsDecoded: true
  selection_code:
    Words|re: '^(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) '
    Text|re: '(?s)\b(exec|eval|system|Function|execSync|popen|pickle\.loads|marshal\.loads|runInThisContext)\b[( ].{0,80}(b64decode|base64|b85decode|b32decode|decode_base64|decode64|fromhex|unhexlify|decompress|marshal\.loads|rot.?13|atob\(|fromCharCode|gzinflate|pack\(|unpack|chr\(|.hex.\))'
  selection_words:
    Words|re:
      - '^(powershell|pwsh) (.* )?[-/]e(c|n[a-z]*)? [a-z0-9+/=]{12}'
      - '^invoke-expression .*(frombase64string|\[char\]|-join|-bxor)'
  condition: 1 of selection_*
examples:
  match:
    - 'echo bHMgLWxh | base64 -d | sh'
    - 'python3 -c "exec(base64.b64decode(''bHM=''))"'
    - powershell: 'powershell -enc bABzACAALQBsAGEA'
  no-match:
    - 'echo bHM= | base64 -d'
