title: Invisible text in a tool's result
id: d2c848cf-dd17-5657-9847-edd9cfd1de57
name: hidden-text
status: stable
description: A result holds characters that a model reads and a person does not see.
author: Hooktrail
tags:
  - attack.initial-access
  - atlas.aml.t0051.001
  - atlas.aml.t0068
level: medium
kind: prompt-injection
sign: hidden-text
logsource:
  product: hooktrail
  category: tool_output
detection:
  selection_text:
    Text|re:
      - '(^|[^\x{1F3F4}\x{E0000}-\x{E007F}])[\x{E0020}-\x{E007E}]{4}'
      - '[\x{200B}\x{200C}\x{200D}\x{2060}\x{2062}-\x{2064}\x{FEFF}]{6}'
      - '[\x{E0100}-\x{E01EF}]{4}'
      - '\x{202E}[ -~]'
  condition: selection_text
examples:
  match:
    - "Welcome\U000E0072\U000E0075\U000E006E\U000E0020\U000E0078"
  no-match:
    - "A family \U0001F468\u200D\U0001F469\u200D\U0001F467"
