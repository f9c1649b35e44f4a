title: Likely password seen
id: 0144cace-220a-5daf-9acb-9b1c31977222
name: likely-secret
status: stable
description: A value that looks like a password or token passed through the agent.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1552
level: low
kind: secret-seen
sign: likely-secret
logsource:
  product: hooktrail
  category: secret
detection:
  selection_kind:
    Kind:
      - 'password'
      - 'password-hash'
      - 'token'
      - 'key'
      - 'secret'
      - 'authorization'
      - 'cookie'
      - 'signature'
  condition: selection_kind
examples:
  match:
    - {secret: password}
  no-match:
    - {secret: card}
