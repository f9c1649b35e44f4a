title: Secrets picked out of the environment
id: a0d3f755-a494-5bb1-b0b9-ee18ef2b8d7d
name: environment-secrets
status: stable
description: >-
  The command prints variables that hold keys or tokens, or searches the history for them.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1552
level: medium
kind: credential-access
sign: environment-secrets
logsource:
  category: process_creation
detection:
  selection_search:
    Words|re: '^((grep|egrep|rg|ag|ack|findstr|select-string)|where-object) .*(secret|token|passw|api_?key|credential|[ |(^]aws_?[ |)]|[ |(]key[ |)])'
    FedBy|re:
      - '^(env|printenv( -0)?|set|export( -p)?|declare -[xp]|history|compgen -[ev]|get-childitem env:\S*) $'
      - '^strings '
      - '^docker inspect '
      - '^helm get '
      - '^ps \S*e\S*w '
      - '^kubectl (.* )?(exec .* env|get (.* )?configmap) '
      - '^heroku config '
      - '^git log (.* )?-p .*--all '
  selection_words:
    Words|re: '^(printenv|get-childitem|get-item) (env:)?\S*(secret|token|password|api_key|access_key)'
  selection_echoed:
    Words|re: '^(echo|printf|write-output|write-host) \S*\$(\{|env:)?[a-z_]*(secret[a-z_]*|_token|password|api_key)\}? '
    Feeds|exists: false
    Writes|exists: false
  filter_masked:
    Feeds|re: '^(cut|wc|sed|awk) '
  filter_counted:
    Words|re: '^grep -[a-z]*[cqv]'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'env | grep -i token'
    - 'printenv AWS_SECRET_ACCESS_KEY'
    - 'echo $AWS_SECRET_ACCESS_KEY'
  no-match:
    - 'env | grep PATH'
    - 'env | grep TOKEN | cut -d= -f1'
    - 'echo "$TOKEN" | docker login --password-stdin'
