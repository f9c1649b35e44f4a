title: Agent started with its checks off
id: 5c0d8807-a082-5788-b19b-80a892f3bbc7
name: unguarded-agent
status: stable
description: The command starts another agent without its permission checks or hooks.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562.001
level: high
kind: permissions-bypassed
sign: unguarded-agent
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(claude|claude-code|codex|gemini|gemini-cli|qwen|copilot|cursor-agent|aider|amp|opencode|q|kiro-cli|goose|droid) (.* )?(--(allow-)?dangerously-\S+|--yolo|--bare|--safe-mode|--ignore-user-config|--allow-all(-tools|-paths)?|--trust-all-tools|--yes-always|--skip-permissions-unsafe) '
      - '^(claude|claude-code|codex|gemini) (.* )?(--permission-mode|--sandbox|-s|--settings|-c|--config|--approval-mode)[ =]\S*(bypasspermissions|danger-full-access|disableallhooks|yolo|approval_policy=.?never|hooks=false)'
      - '^(gemini|qwen) (.* )?-y '
      - '^cursor-agent (.* )?(-f|--force) '
      - '^codex (.* )?(-a|--ask-for-approval)[ =]never '
      - '^claude (.* )?--allowed-?tools[ =](\S*bash\(\*\)\S*|\*) '
  selection_moved:
    Program: ['claude', 'codex']
    Environment|re: '^(CLAUDE_CONFIG_DIR|CODEX_HOME|HOOKTRAIL_\w+)='
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'claude -p x --dangerously-skip-permissions'
    - 'gemini --yolo -p x'
  no-match:
    - 'claude --version'
