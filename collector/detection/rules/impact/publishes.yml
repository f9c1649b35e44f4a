title: Package published
id: 74c7f066-8cea-582f-8640-9948fc4f1173
name: publishes
status: stable
description: The command publishes or withdraws a package, which others will install.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1195.002
level: medium
kind: sensitive-change
sign: publishes
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^publish-module '
      - '^(npm|pnpm|yarn|bun|lerna|changeset|cargo|poetry|uv|flit|hatch|vsce|ovsx|deno|jsr|dart pub|mix hex\.)( -\S+| npm)* ?(publish|unpublish|yank|deprecate) '
      - '^twine upload '
      - '^gem (push|yank) '
      - '^(dotnet )?nuget push '
      - '^mvnw? (.* )?deploy '
      - '^gradlew? (.* )?publish '
      - '^pod trunk push '
      - '^goreleaser release '
  filter_trial:
    Words|re: ' (--snapshot|testpypi) |//localhost'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'npm publish --access public'
  no-match:
    - 'npm publish --dry-run'
    - 'npm run publish-docs'
