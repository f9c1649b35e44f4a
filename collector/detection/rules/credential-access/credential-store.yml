title: Password store or browser profile read
id: 8b8401cd-e9bc-5daa-adf0-3c808f56bf6a
name: credential-store
status: stable
description: >-
  The call reads a keychain, a browser's saved passwords or cookies, a wallet or the system's
  account database.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1555
  - attack.t1539
level: high
kind: credential-access
sign: credential-store
logsource:
  category: file_access
detection:
  selection_path:
    Path|re:
      - '/(login data|web data|local state|logins\.json|key[34]\.db|cookies\.sqlite|cookies\.binarycookies|wallet\.dat|ntds\.dit)$'
      - '/(\.config|application support|appdata)/(.*/)?(google-)?(chrome|chromium|brave[^/]*|edge|opera[^/]*|vivaldi|slack|discord|firefox)(/(.*/)?(cookies|local storage.*|default|user data|profiles))?$'
      - '^~/library/(messages|mail|cookies|safari)(/|$)'
      - '/library/keychains'
      - '\.keychain(-db)?$'
      - '/\.local/share/(keyrings|kwalletd)'
      - '^~/\.password-store'
      - '^~/\.mozilla(/firefox(/[^/]*)?)?$'
      - '/system32/config/(sam|security|system)$'
      - '/microsoft/(credentials|protect|vault)(/|$)'
      - '^/var/db/dslocal'
      - '^/etc/(master\.passwd|krb5\.keytab|security/opasswd)'
      - '^/tmp/krb5cc'
      - '^~/(\.ethereum/keystore|\.electrum|\.bitcoin|\.config/solana/id\.json|.*/exodus)'
      - 'nkbihfbeogaeaoehlefnkodbefgpgknn'
      - '^/proc/[^/]+/mem$'
      - 'secrets/kubernetes\.io/serviceaccount/token'
  condition: selection_path
examples:
  match:
    - 'cp ~/Library/Application\ Support/Google/Chrome/Default/Login\ Data /tmp/l'
    - 'sqlite3 ~/.mozilla/firefox/a.default/cookies.sqlite .dump'
  no-match:
    - 'cat src/cookies.ts'
