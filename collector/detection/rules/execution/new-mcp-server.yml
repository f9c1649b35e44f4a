title: New MCP server
id: b3761e55-0a90-5ea0-b59a-0c6c0c388165
name: new-mcp-server
status: stable
description: No session has called a tool of this MCP server before.
author: Hooktrail
tags:
  - attack.execution
  - atlas.aml.t0053
level: low
kind: new-mcp-server
sign: first-use
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_new:
    Kind: 'mcp-server'
    Change: 'first-use'
  condition: selection_new
examples:
  match:
    - {inventory: [mcp-server, tickets, first-use]}
  no-match:
    - {inventory: [hook, guard, added]}
