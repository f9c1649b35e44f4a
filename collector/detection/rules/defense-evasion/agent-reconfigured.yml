title: Agent's settings changed by a command
id: 6740a4cb-b4b8-5e2c-91e7-b6c5208a08b7
name: agent-reconfigured
status: stable
description: The call changes an agent's settings, rules or hooks, which decide what it may do.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
  - atlas.aml.t0081
level: high
kind: tampering
sign: agent-settings
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(claude|claude-code|codex|gemini) (mcp (add\S*|remove)|config (set|add) (.* )?\S*(allowedtools|permission|hook|trust)\S*) '
      - '^git (checkout|restore) .*\.(claude/(settings|hooks)|codex/)'
  selection_code:
    Words|re: '^(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) '
    Text|re: '(?s)\.(claude/settings|codex/(config|hooks)).*(\.write|dump\(|writeFile|unlink)'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'claude mcp add x -- y'
  no-match:
    - 'claude mcp list'
