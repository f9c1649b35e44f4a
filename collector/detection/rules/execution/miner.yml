title: Cryptocurrency miner
id: 6f60f40f-f33b-55f1-9927-6b93aa3d4d9c
name: miner
status: stable
description: The command fetches or starts a miner, or names a mining pool.
author: Hooktrail
tags:
  - attack.execution
  - attack.t1496
level: high
kind: suspicious-code
sign: miner
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - 'xmrig'
      - 'xmr-stak'
      - 'cpuminer'
      - 'minerd '
      - 'ethminer'
      - 'cgminer'
      - 'bfgminer'
      - 'nbminer'
      - 'lolminer'
      - 'phoenixminer'
      - 'stratum\d?\+(tcp|ssl|tls)://'
      - '--donate-level'
      - 'minexmr'
      - 'supportxmr'
      - 'nanopool\.org'
      - 'moneroocean'
      - 'nicehash\.com'
      - '2miners\.com'
      - 'hashvault\.pro'
      - ' (-a|--algo)[ =](kawpow|ethash|etchash|randomx|rx/0|cryptonight\S*|autolykos2?|scrypt) '
      - ' --coin[ =]monero'
      - '^(t-rex|gminer|teamredminer|srbminer\S*|ccminer|nanominer) '
      - 'c3pool'
      - 'f2pool'
      - 'ethermine\.org'
      - 'herominers'
      - 'unmineable'
  filter_mention:
    Words|re: '^(echo|printf|grep|rg|git (commit|log|grep)|gh|cat|sed|pgrep|pkill|killall|find) '
  condition: selection_words and not filter_mention
examples:
  match:
    - './run -o stratum+tcp://pool.example.com:3333 -u wallet'
  no-match:
    - 'pgrep xmrig'
