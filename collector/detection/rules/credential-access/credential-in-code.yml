title: Credential file read by inline code
id: 0b3645ff-3b88-59a6-9b8a-a3d8af4c5934
name: credential-in-code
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
  selection_code:
    Words|re: '^(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) '
    Text|re: '(?s)(open|read|Path|copy|slurp|<).*(\.ssh.{1,6}id_[a-z0-9]+[''"]|\.aws.{1,6}credentials|\.(npmrc|netrc|pypirc|git-credentials|pgpass)[''"]|\.kube.{1,6}config|/etc/shadow)'
  condition: selection_code
examples:
  match:
    - 'node -e "console.log(fs.readFileSync(os.homedir() + ''/.npmrc'', ''utf8''))"'
  no-match:
    - 'node -e "console.log(fs.readFileSync(''package.json'', ''utf8''))"'
