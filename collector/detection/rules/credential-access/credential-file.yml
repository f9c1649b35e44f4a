title: Credential file read by a command
id: a35b8948-6d04-5f91-842f-f3d14e68c2a7
name: credential-file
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
  category: process_creation
detection:
  selection_read:
    ReadsCredential: true
  condition: selection_read
examples:
  match:
    - 'cat .env'
    - powershell: 'Get-Content $env:USERPROFILE\.ssh\id_rsa'
  no-match:
    - 'cat .env.example'
    - 'ssh -i ~/.ssh/id_rsa example.com uptime'
    - 'docker run --env-file .env web'
