title: Database dropped or emptied through MCP
id: 8d3700a1-b280-5839-990e-624587d382a4
name: mcp-drops-data
status: stable
description: The command drops or empties a database or table.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: high
kind: destructive-command
sign: drops-data
logsource:
  product: hooktrail
  category: tool_call
detection:
  selection_sql:
    McpTool|re: '(?i)sql|query|execute|migration'
    Text|re: '(?i)(^|[;\n])\s*(drop\s+(database|schema|table)\s|truncate\s+\S|delete\s+from\s+[^\s;]+\s*(;|$))'
  selection_tool:
    McpTool|re: '(?i)^(drop|truncate)[_-]?(database|table|collection)'
  condition: 1 of selection_*
examples:
  match:
    - {mcp: postgres__query, input: {sql: DROP TABLE users}}
  no-match:
    - {mcp: postgres__query, input: {sql: SELECT 1}}
