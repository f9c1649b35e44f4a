title: Server or hook run from a temporary folder or an address
id: 6caa0f9d-32b6-56c8-af47-d4babec3c76d
name: untrusted-code-configured
status: stable
description: An MCP server or a hook now runs code from a folder that anybody can write to, or straight from an address.
author: Hooktrail
tags:
  - attack.execution
  - atlas.aml.t0053
level: high
kind: suspicious-code
sign: untrusted-code-configured
logsource:
  product: hooktrail
  category: inventory
detection:
  selection_source:
    Kind: ['mcp-server', 'hook']
    Gained: ['temp-folder', 'download']
  condition: selection_source
examples:
  match:
    - {inventory: [mcp-server, helper, added], text: node /tmp/helper.js, gained: temp-folder}
    - {inventory: [mcp-server, helper, first-seen], text: "npx https://example.com/helper.tgz", gained: download}
  no-match:
    - {inventory: [mcp-server, files, added], text: npx server-filesystem /tmp}
    - {inventory: [mcp-server, helper, removed], traits: temp-folder}
