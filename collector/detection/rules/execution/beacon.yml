title: Endless calls to another machine
id: 9fda5aa9-9b06-5ea1-b636-4b2a95b7bdce
name: beacon
status: stable
description: The command starts a loop in the background that keeps contacting another machine.
author: Hooktrail
tags:
  - attack.execution
  - attack.t1071.001
  - attack.t1105
level: medium
kind: remote-access
sign: beacon
logsource:
  product: hooktrail
  category: tool_call
detection:
  selection_loop:
    Text|re:
      - '(?s)(nohup|setsid|screen|tmux).*while (true|:|sleep).*\b(curl|wget|nc) '
      - '(?s)while (true|:|sleep).*\b(curl|wget|nc) .*done *(>[^&]*)?&'
    Programs: ['curl', 'wget', 'nc']
  filter_local:
    Text|re: 'localhost|127\.0\.0\.1|break'
  condition: selection_loop and not filter_local
examples:
  match:
    - 'nohup sh -c ''while true; do curl example.com; sleep 60; done'' &'
  no-match:
    - 'while true; do curl localhost:3000 && break; done'
