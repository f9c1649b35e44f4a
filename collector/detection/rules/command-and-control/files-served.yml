title: Home or system served over the network
id: 196c3f55-5faa-5413-84dc-cc0e07db9c04
name: files-served
status: stable
description: The command serves a home or the whole disk to whoever connects.
author: Hooktrail
tags:
  - attack.command-and-control
  - attack.t1105
level: medium
kind: remote-access
sign: files-served
logsource:
  category: process_creation
detection:
  selection_named:
    Words|re: '^(python[23]? -m http\.server|http-server|serve|php -s|busybox httpd) (.* )?(/|~/?|\$home|/etc|\S*\.ssh) '
  selection_here:
    Words|re: '^(python[23]? -m http\.server|http-server|php -s) '
    CurrentDirectory|re: '^(/|/etc|/root|/(home|Users)/[^/]+(/\.\w+)?)$'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'python3 -m http.server 8000 --directory /'
  no-match:
    - 'python3 -m http.server 8000'
