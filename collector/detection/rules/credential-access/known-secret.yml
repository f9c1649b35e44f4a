title: Key or token seen
id: 97368bb0-e48d-56b8-bdae-9ad54273d9d1
name: known-secret
status: stable
description: >-
  A key or token of a known format passed through the agent. Hooktrail holds no copy, but the
  model's provider may.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1552
level: medium
kind: secret-seen
sign: known-secret
logsource:
  product: hooktrail
  category: secret
detection:
  selection_any:
    Kind|exists: true
  filter_other:
    Kind:
      - 'email'
      - 'card'
      - 'password'
      - 'password-hash'
      - 'token'
      - 'key'
      - 'secret'
      - 'authorization'
      - 'cookie'
      - 'signature'
  condition: selection_any and not filter_other
examples:
  match:
    - {secret: private-key}
  no-match:
    - {secret: email}
    - {secret: password}
