title: Remote MCP server or hook configured
id: f2f8fb26-77c9-59c5-bafc-2bb9de4daa32
name: remote-server-configured
status: stable
description: An MCP server or a hook on another machine was added, and will be sent what the agent works on.
author: Hooktrail
tags:
  - attack.execution
  - atlas.aml.t0053
level: low
kind: new-mcp-server
sign: remote-server-configured
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_remote:
    Gained: 'remote'
    Change: ['added', 'changed']
  condition: selection_remote
examples:
  match:
    - {inventory: [mcp-server, tickets, added], text: "https://mcp.example.com/", gained: remote}
  no-match:
    - {inventory: [mcp-server, tickets, changed], traits: remote}
    - {inventory: [mcp-server, notes, added], text: "http://localhost:3000/"}
