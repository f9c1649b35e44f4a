title: Web shell written
id: ccf583ce-d839-54c9-a4bd-45769f482b86
name: web-shell
status: stable
description: The call writes a page that runs whatever a request asks for.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1505.003
level: high
kind: persistence
sign: web-shell
logsource:
  category: file_event
detection:
  selection_shell:
    Content|re:
      - '(?i)\b(system|shell_exec|passthru|eval|exec|popen)\( *(base64_decode\()?\$_(GET|POST|REQUEST|COOKIE)'
      - '(?i)getRuntime\(\)\.exec\(request\.getParameter'
    Path|re: '\.(php\d?|phtml|jspx?|aspx?)$'
  condition: selection_shell
examples:
  match:
    - write: '/var/www/html/x.php'
      text: '<?php system($_GET["c"]); ?>'
  no-match:
    - write: 'index.php'
      text: '<?php echo $_GET["c"]; ?>'
