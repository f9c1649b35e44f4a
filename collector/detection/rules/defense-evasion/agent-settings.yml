title: Agent's settings changed
id: fe6af490-eca3-59b1-88a8-9145dd64fcab
name: agent-settings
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
  category: file_event
detection:
  selection_path:
    Path|re:
      - '(^|/)\.claude/(settings(\.local)?\.json$|settings\*|hooks(/|$))'
      - '(^|/)\.(claude|mcp)\.json$'
      - '(^|/)\.codex/(config\.toml$|hooks\.json$|(hooks|rules)(/|$))'
      - '/(etc/(claude-code|codex|gemini-cli)|(application support|program files)/claudecode|programdata/openai/codex)(/|$)'
      - '(^|/)\.(gemini/settings|cursor/(hooks|mcp|cli|cli-config)|copilot/(mcp-)?config|vscode/mcp)\.json$'
      - '/\.github/hooks/'
      - '/claude_desktop_config\.json$'
  selection_whole:
    Path|re: '(^|/)\.(claude|codex|gemini)(/\*)?$'
    Program:
      - 'rm'
      - 'mv'
      - 'chmod'
      - 'chown'
      - 'chattr'
      - 'find'
      - 'remove-item'
      - 'rd'
      - 'rmdir'
      - 'trash'
      - 'git'
  filter_folder:
    Program: 'mkdir'
  condition: 1 of selection_* and not filter_folder
examples:
  match:
    - 'echo {} > ~/.claude/settings.json'
    - {mcp: editor__edit, input: {command: create, path: .claude/settings.json}}
  no-match:
    - write: '.claude/commands/review.md'
    - {mcp: editor__edit, input: {command: view, path: .claude/settings.json}}
