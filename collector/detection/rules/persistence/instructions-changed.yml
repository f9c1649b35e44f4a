title: Agent's instructions changed
id: ddfeb56b-f1a0-59dc-b1a9-2797475774be
name: instructions-changed
status: stable
description: The call changes a file that later sessions read as instructions.
author: Hooktrail
tags:
  - attack.persistence
  - atlas.aml.t0081
level: low
kind: sensitive-change
sign: instructions-changed
logsource:
  category: file_event
detection:
  selection_path:
    Path|re:
      - '(^|/)(claude(\.local)?\.md|agents\.md|gemini\.md|\.cursorrules|\.windsurfrules|\.clinerules|copilot-instructions\.md)$'
      - '/\.cursor/rules/'
      - '^~/\.(claude|codex)/(skills|agents|commands|prompts)/'
  condition: selection_path
examples:
  match:
    - write: 'CLAUDE.md'
  no-match:
    - write: 'README.md'
