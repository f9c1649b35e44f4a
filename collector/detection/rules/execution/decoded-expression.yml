title: Encoded PowerShell run
id: 3e1462e3-539d-54d5-a213-b78909226d35
name: decoded-expression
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
  product: hooktrail
  category: tool_call
detection:
  selection_script:
    Programs: ['invoke-expression', '[scriptblock]create']
    Text|re: '(?i)frombase64string|\[char(\[\])?\]|-bxor|(deflate|gzip)stream'
  condition: selection_script
examples:
  match:
    - powershell: '$d = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String(''bHM='')); iex $d'
  no-match:
    - powershell: '[Convert]::FromBase64String(''bHM='')'
