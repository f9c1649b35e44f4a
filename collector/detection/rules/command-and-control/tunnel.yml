title: Tunnel opened
id: 48070e58-d123-5ba1-8bf3-67536c4771fa
name: tunnel
status: stable
description: >-
  The command makes this machine reachable from outside, or sends traffic through another.
author: Hooktrail
tags:
  - attack.command-and-control
  - attack.t1572
  - attack.t1090
  - attack.t1219
level: medium
kind: remote-access
sign: tunnel
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^ngrok (http|tcp|tls|start) '
      - '^cloudflared (.* )?tunnel '
      - '^(lt|localtunnel) (.* )?(--port|-p) '
      - '^bore local '
      - '^chisel (client|server) '
      - '^tailscale funnel '
      - '^code(-insiders)? tunnel '
      - '^devtunnel host '
      - '^zrok share '
      - '^(frpc|frps|tmate|upterm|ttyd|gotty|sshuttle|gs-netcat|pagekite\S*|ligolo\S*|anydesk|rustdesk|tor|torsocks|proxychains4?|msfconsole|msfvenom|sliver\S*) '
      - '^netsh interface portproxy add '
      - '^socat .*tcp4?-l(isten)?:.*tcp4?:[^l1]'
      - '^(nc|ncat|netcat) (.* )?-[a-z]*l[a-z]*p[a-z]* \d'
      - '^(\S+/)?sshd (.* )?-p '
      - '^tailscale up .*--auth-?key'
  selection_ssh:
    Program: ['ssh', 'autossh', 'plink']
    CommandLine|re: ' -[A-Za-z]*[RD] ?\S*\d|RemoteForward'
  filter_asks:
    Words|re: ' (--version|list|info) '
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'ngrok http 3000'
    - 'ssh -fN -R 8080:localhost:22 me@example.com'
  no-match:
    - 'ssh -L 5432:localhost:5432 db.example.com'
