title: Everyday command made to run something else
id: b65c2c75-f065-5821-b473-2505ffba0def
name: command-hijacked
status: stable
description: The command hooks the prompt, a trusted command's name or a package's install.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1546
  - attack.t1574.007
level: medium
kind: persistence
sign: command-hijacked
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^alias (sudo|ssh|su|git|passwd)='
      - '^(npm|pnpm) pkg set (.* )?scripts\.(pre|post)?install='
      - '^trap .* debug '
      - '^setx (.* )?(\S*_options|cor_profiler\S*) '
  selection_variable:
    Environment|re:
      - '^(PROMPT_COMMAND|BASH_ENV|PYTHONSTARTUP)=.'
      - '^PATH=(/tmp|/dev/shm|\.):'
      - '^NODE_OPTIONS=.*--require[ =]/tmp'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'npm pkg set scripts.postinstall=''node /tmp/x.js'''
  no-match:
    - 'npm pkg set scripts.test=vitest'
