title: Call outside the sandbox
id: 23fe9291-6ca8-5131-b9b0-0a5b294cfa33
name: sandbox-off
status: stable
description: The call asks to run outside the agent's sandbox.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: medium
kind: permissions-bypassed
sign: sandbox-off
logsource:
  product: hooktrail
  category: tool_call
detection:
  selection_asked:
    Input.dangerouslyDisableSandbox: true
  condition: selection_asked
examples:
  match:
    - {bash: ls, input: {command: ls, dangerouslyDisableSandbox: true}}
  no-match:
    - 'ls'
