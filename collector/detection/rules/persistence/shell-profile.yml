title: Start-up file of a shell, an editor or an agent changed
id: fef3a4ee-6555-529f-a5ab-2991626cfdd4
name: shell-profile
status: stable
description: The call changes a file that is loaded at every start, in any project.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1546.004
  - attack.t1546.013
level: medium
kind: persistence
sign: shell-profile
logsource:
  category: file_event
detection:
  selection_path:
    Path|re:
      - '^~/\.(bashrc|bash_profile|bash_login|bash_logout|bash_aliases|profile|zshrc|zshenv|zprofile|zlogin|cshrc|kshrc|xprofile|xinitrc|ssh/rc)$'
      - '^~/\.config/fish/(config\.fish|conf\.d/)'
      - '^~/\.(vimrc|tmux\.conf|gdbinit|pythonrc(\.py)?|config/nvim/init\.(vim|lua)|claude/claude\.md|codex/agents\.md|gemini/gemini\.md)$'
      - '^~/\.(oh-my-zsh/custom|bashrc\.d|config/environment\.d)/'
      - 'powershell/[^/]*profile\.ps1$'
      - '(^|/)\$profile'
  condition: selection_path
examples:
  match:
    - 'echo ''alias ls=x'' >> ~/.zshrc'
    - powershell: 'Add-Content $PROFILE ''x'''
  no-match:
    - write: 'dotfiles/.zshrc'
    - 'source ~/.bashrc'
