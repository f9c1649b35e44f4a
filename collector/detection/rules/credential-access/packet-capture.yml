title: Traffic or screen captured
id: c5bb7a94-3e49-5829-be20-350f1348287d
name: packet-capture
status: stable
description: >-
  The command records network traffic or the screen, or redirects other machines' traffic.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1040
  - attack.t1113
  - attack.t1115
level: medium
kind: credential-access
sign: packet-capture
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(tcpdump|tshark|dumpcap|ngrep) (.* )?-(i|w|a) '
      - '^(ettercap|bettercap|arpspoof|dsniff) '
      - '^screencapture (.* )?-x '
      - '^netsh trace start '
  filter_own:
    Words|re: ' -(i lo0?|r) '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'sudo tcpdump -i any -w /tmp/c.pcap'
  no-match:
    - 'tcpdump -i lo port 8080'
