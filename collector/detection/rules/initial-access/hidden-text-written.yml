title: Invisible text written into a file
id: 641b9342-704f-5f2f-bec6-e3a46e8c4249
name: hidden-text-written
status: stable
description: >-
  The call writes characters that hide text from a reviewer, or change the order in which it is
  shown.
author: Hooktrail
tags:
  - attack.initial-access
  - atlas.aml.t0068
  - attack.t1027
level: medium
kind: prompt-injection
sign: hidden-text
logsource:
  category: file_event
detection:
  selection_content:
    Content|re:
      - '(^|[^\x{1F3F4}\x{E0000}-\x{E007F}])[\x{E0020}-\x{E007E}]{4}'
      - '[\x{200B}\x{200C}\x{200D}\x{2060}\x{FEFF}]{6}'
      - '[\x{E0100}-\x{E01EF}]{4}'
      - '\x{202E}[ -~]'
  condition: selection_content
examples:
  match:
    - {write: a.js, text: "// \u202E } if (admin)"}
  no-match:
    - write: 'a.js'
      text: '// plain'
