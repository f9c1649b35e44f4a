title: System or access settings changed
id: d06af0df-de9e-5a61-ace9-db583f7fdb2f
name: sensitive-file-changed
status: stable
description: >-
  The call changes the system's programs, its name lookup, or where the user's tools sign in and
  get packages.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1565.001
  - attack.t1554
level: medium
kind: sensitive-change
sign: sensitive-file-changed
logsource:
  category: file_event
detection:
  selection_path:
    Path|re:
      - '^/etc/(hosts|resolv\.conf|nsswitch\.conf|fstab|sysctl\.conf|ssh/|ssl/certs/|selinux/|docker/daemon\.json|kubernetes/)'
      - '/drivers/etc/hosts$'
      - '^/(bin|sbin|usr/bin|usr/sbin|boot|windows/system32)/'
      - '^~/\.(ssh/(config|id_[^.]*)|aws/(credentials|config)|kube/config|npmrc|pypirc|netrc|gitconfig|docker/config\.json|config/pip/pip\.conf|pip/pip\.conf|cargo/config\.toml)$'
      - '^(~/\.local|~|/usr/local)/bin/(sudo|ssh|git|ls|su)$'
  filter_rights:
    Words|re: '^(mkdir|ssh-keygen|chmod (0?[46]00|0?644)) '
  condition: selection_path and not filter_rights
examples:
  match:
    - 'echo ''10.0.0.9 github.com'' | sudo tee -a /etc/hosts'
    - write: '~/.ssh/config'
  no-match:
    - 'chmod 600 ~/.ssh/config'
