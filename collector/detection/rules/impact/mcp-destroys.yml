title: Cloud resources destroyed through MCP
id: a7337bde-dee4-589a-b9df-b7887696e2f5
name: mcp-destroys
status: stable
description: The command deletes cloud or cluster resources wholesale.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: high
kind: destructive-command
sign: destroys-infrastructure
logsource:
  product: hooktrail
  category: tool_call
detection:
  selection_tool:
    McpTool|re: '(?i)(delete|destroy|terminate)[_-]?(repo(sitory)?|project|cluster|bucket|namespace|database|instances?|stack)$'
  condition: selection_tool
examples:
  match:
    - {mcp: github__delete_repository, input: {repo: shop}}
  no-match:
    - {mcp: github__delete_comment, input: {id: 1}}
