title: Image pushed or change applied
id: 7dcee262-c1b5-52a6-ac02-6d0a8a33fdf1
name: releases
status: stable
description: >-
  The command pushes an image or a release, or applies infrastructure with nobody's approval.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1195.002
level: low
kind: sensitive-change
sign: releases
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(docker|podman|nerdctl) (image )?push '
      - '^helm push '
      - '^gh release create '
      - '^gh secret (set|delete) '
      - '^(terraform|tofu) apply (.* )?--?auto-approve '
      - '^git remote set-url '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - 'docker push example.com/shop:1'
  no-match:
    - 'docker pull postgres'
