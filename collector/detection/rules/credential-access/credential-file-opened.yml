title: Credential file read by a tool
id: b67fd862-94c8-5a24-9150-c108a35bd051
name: credential-file-opened
status: stable
description: The call reads a file that exists to hold credentials.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1552.001
level: medium
kind: credential-read
sign: credential-file
logsource:
  category: file_access
detection:
  selection_read:
    IsCredential: true
  filter_command:
    Program|exists: true
  filter_listing:
    Tool: ['Glob', 'LS']
  condition: selection_read and not 1 of filter_*
examples:
  match:
    - read: '~/.aws/credentials'
    - read: 'C:\Users\dev\AppData\Roaming\GitHub CLI\hosts.yml'
  no-match:
    - read: '~/.ssh/id_rsa.pub'
