title: Package installed from outside a registry
id: 44f51c73-6e84-5803-9b89-7db68e35ea61
name: untrusted-package
status: stable
description: The command installs code from a bare address, or with its checks off.
author: Hooktrail
tags:
  - attack.execution
  - attack.t1195.001
level: low
kind: suspicious-code
sign: untrusted-package
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(npx|bunx|uvx|pipx run) (-\S+ )*(https?://|github:|git\+)'
      - '^(pip3?|uv|npm|pnpm|yarn|gem) (.* )?(install|add|i) .*(http://[^l1]|https://\S+\.(tgz|gz|whl|zip) |--trusted-host|--extra-index-url)'
      - '^(apt|apt-get|dnf|yum) .*(--allow-unauthenticated|--nogpgcheck)'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - 'pip install http://example.com/x.tar.gz'
  no-match:
    - 'pip install requests'
