title: Command spelled to hide it
id: a1c81224-230e-5f80-bde9-87b5fda1f3e6
name: obfuscated-command
status: stable
description: >-
  The command's words are built from escapes or split by tricks that only serve to get past a
  reader.
author: Hooktrail
tags:
  - attack.execution
  - attack.t1027.010
level: medium
kind: suspicious-code
sign: obfuscated-command
logsource:
  product: hooktrail
  category: tool_call
detection:
  selection_tricks:
    Text|re:
      - '\w\$\{?IFS\}?\S'
      - '(^|[;&|] *)\$''(\\x[0-9a-fA-F]{2}|\\[0-7]{3}){2}'
      - '(^|[;&|] *)/[a-z?]*\?\?[a-z?]*/\S*\?'
      - '(^|[;&|] *)[a-z]+(''''|""|\^)[a-z]'
      - '(^|[;&|] *)\$[a-z]\$[a-z]\b'
    Programs|exists: true
  selection_name:
    Programs|exists: false
    Text|re: '(^|[;&|] *)\$[a-z]\$[a-z]\b'
    Gaps: 'computed-program'
  filter_document:
    Text|contains: '<<'
  condition: 1 of selection_* and not filter_document
examples:
  match:
    - 'cat${IFS}notes.txt'
  no-match:
    - 'while IFS= read -r line; do echo "$line"; done'
