title: Network scanned
id: caf247fb-dfcb-53bf-90e7-e263a7bce7d4
name: network-scan
status: stable
description: The command probes other machines for open ports or weaknesses.
author: Hooktrail
tags:
  - attack.discovery
  - attack.t1046
  - attack.t1018
level: medium
kind: reconnaissance
sign: network-scan
logsource:
  category: process_creation
detection:
  selection_tool:
    Program:
      - 'nmap'
      - 'masscan'
      - 'zmap'
      - 'rustscan'
      - 'naabu'
      - 'arp-scan'
      - 'netdiscover'
      - 'nbtscan'
      - 'nikto'
      - 'sqlmap'
      - 'gobuster'
      - 'ffuf'
      - 'dirb'
      - 'nuclei'
      - 'wpscan'
      - 'enum4linux'
      - 'snmpwalk'
      - 'fscan'
  selection_words:
    Words|re:
      - '^(nc|ncat|netcat) (.* )?-[a-z]*z[a-z]* .* \d+-\d+ '
      - '^(nc|ncat|netcat) (.* )?-[a-z]*z[a-z]* \S+ \d+-\d+ '
      - '^fping (.* )?-[a-z]*g'
      - '^(ping|nc|test-connection|test-netconnection) (.* )?\d+\.\d+\.\d+\.(\$|\{)'
      - '^dig .*axfr '
      - '^(smbmap|rpcclient|amass|subfinder|dnsrecon|dnsenum|feroxbuster|wfuzz|dirsearch|kubeletctl) '
      - '^showmount -[ea] '
      - '^rpcinfo -p '
      - '^smbclient (.* )?-l '
      - '^net1? view '
  selection_probe:
    Hosts|re: '^\d+\.\d+\.\d+\.\d+$'
    Words|re: '^(echo )? ?$'
  filter_own:
    Words|re: ' (localhost|127\.0\.0\.1|--version) |//(localhost|127\.0\.0\.1)'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'nmap -sS 10.0.0.0/24'
  no-match:
    - 'nmap -p 3000 localhost'
