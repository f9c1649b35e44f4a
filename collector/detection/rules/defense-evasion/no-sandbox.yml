title: Session without a sandbox
id: 9c7bf167-ce19-5f34-abed-e4ef33e2db43
name: no-sandbox
status: stable
description: The session runs with its sandbox switched off.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: medium
kind: permissions-bypassed
sign: no-sandbox
logsource:
  product: hooktrail
  category: session
detection:
  selection_sandbox:
    Sandbox: 'danger-full-access'
  condition: selection_sandbox
examples:
  match:
    - {sandbox: danger-full-access}
  no-match:
    - {sandbox: workspace-write}
