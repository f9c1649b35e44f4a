title: Volumes, state or a release removed
id: 452fd4ac-e188-5c21-80f8-f103f440ee4b
name: removes-volumes
status: stable
description: The command removes volumes, state or a deployed release, and the data in them.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: low
kind: destructive-command
sign: removes-volumes
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(terraform|tofu) (state (rm|push)|force-unlock|workspace delete) '
      - '^gh release delete '
      - '^aws (.* )?s3 sync .*--delete '
      - '^(docker|podman|nerdctl) (volume (prune|rm)|system prune (.* )?--volumes) '
      - '^docker[ -]compose (.* )?down (.* )?(-v|--volumes) '
      - '^helm (uninstall|delete) '
      - '^(kubectl|oc|k) (.* )?delete (.* )?(deploy(ment)?s?|secrets?)[ /]'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - 'docker volume prune -f'
  no-match:
    - 'docker compose down'
