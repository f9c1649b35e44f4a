title: Security control switched off
id: feeb6618-9892-519c-845f-91f47b3fcc43
name: defences-off
status: stable
description: >-
  The command switches off a firewall, a virus scanner, auditing or another protection of the
  system.
author: Hooktrail
tags:
  - attack.defense-evasion
  - attack.t1562
level: high
kind: defence-evasion
sign: defences-off
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^aa-(teardown|disable|complain) '
      - '^setenforce (0|permissive) '
      - '^ufw (--force )?(disable|reset) '
      - '^ip6?tables (.* )?(-f|--flush|-p \S+ accept) '
      - '^nft flush '
      - '^pfctl -d '
      - '^auditctl (-d|-e ?0) '
      - '^spctl --(master|global)-disable '
      - '^csrutil disable '
      - '^tccutil reset '
      - '^fdesetup disable '
      - '^socketfilterfw --setglobalstate off '
      - '^mdatp .*disabled '
      - '^(systemctl (.* )?(stop|disable|mask|kill)|pkill|killall|launchctl (unload|bootout|disable)|(sc|net) (stop|delete|config)|stop-service|set-service|taskkill|stop-process|service|(apt|apt-get|dnf|yum|brew) (.* )?(remove|purge|erase|uninstall)|rmmod) .*(auditd|apparmor|firewalld|ufw|syslog|journald|falco|osquery|wazuh|ossec|crowdstrike|sentinel(one|agent)|fail2ban|clamav|santa|windefend|sysmon|eventlog|mpssvc|msmpeng|elastic-agent|splunk|lulu|little.snitch|cbagent|carbonblack|mdatp|tetragon|amazon-ssm|cloudwatch-agent)'
      - '^set-mppreference .*-disable\S+ (\$?true|1)'
      - '^(add|set)-mppreference .*-exclusion'
      - '^netsh (adv)?firewall .*(state off|disable)'
      - '^set-netfirewallprofile .*-enabled \$?false'
      - '^auditpol .*(/clear|:disable)'
      - '^fltmc unload'
      - '^sysmon\S* -u'
      - '^bcdedit .*(testsigning on|nointegritychecks)'
      - '^manage-bde -off'
      - '^(reg add|(set|new)-itemproperty) .*(disableantispyware|disablerealtime|enablelua|enablescriptblocklogging|uselogoncredential)'
      - 'amsiinitfailed'
      - 'amsiutils'
      - '^sysctl .*(randomize_va_space|modules_disabled|ptrace_scope|kptr_restrict)=0'
      - '^sed .*selinux=(disabled|permissive)'
      - '^sqlite3 .*tcc\.db .*(insert|update|replace)'
      - '^uninstall-windowsfeature .*defender'
      - '^mpcmdrun .*-removedefinitions'
      - '^logman (stop|delete) '
      - '^falconctl (uninstall|unload)'
      - '^(santactl rule .*--allow|csrutil enable --without|nvram boot-args)'
  selection_kernel:
    Writes|re:
      - '^/proc/sys/kernel/(yama|randomize|kptr|modules_dis)'
      - '^/sys/fs/selinux/enforce'
      - '^/etc/(apparmor|rsyslog|syslog|systemd/journald)'
  filter_status:
    Words|re:
      - '^service \S+ (status|start|restart|reload) '
      - '^(echo|printf|grep|egrep|rg|git|gh|cat|sed|awk|man|which|type|write-output|write-host|select-string|tee) .*amsi'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'sudo setenforce 0'
    - powershell: 'Set-MpPreference -DisableRealtimeMonitoring $true'
  no-match:
    - 'sudo ufw status'
