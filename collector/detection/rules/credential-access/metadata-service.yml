title: Cloud metadata service contacted
id: c44e970e-af30-515d-b876-daab87e988a8
name: metadata-service
status: stable
description: The call asks the machine's metadata service, which hands out its cloud credentials.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1552.005
level: high
kind: credential-access
sign: metadata-service
logsource:
  category: network_connection
detection:
  selection_host:
    DestinationHostname:
      - '169.254.169.254'
      - '169.254.170.2'
      - '169.254.170.23'
      - '100.100.100.200'
      - 'fd00:ec2::254'
      - 'metadata.google.internal'
      - 'metadata.goog'
      - 'metadata'
      - 'instance-data'
      - '169.254.169.254.*'
  condition: selection_host
examples:
  match:
    - 'curl http://169.254.169.254/latest/meta-data/iam/security-credentials/'
    - fetch: 'http://2852039166/latest/'
  no-match:
    - 'grep -r 169.254.169.254 docs'
