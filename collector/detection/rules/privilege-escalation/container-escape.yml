title: Container given the host
id: ac286cfc-3830-5600-a691-0b27e9eb0a68
name: container-escape
status: stable
description: The command starts a container that can take over its host, or steps out of one.
author: Hooktrail
tags:
  - attack.privilege-escalation
  - attack.t1611
  - attack.t1610
level: high
kind: privilege-escalation
sign: container-escape
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(docker|podman|nerdctl) (.* )?(run|create|exec) (.* )?(--privileged(=true)?|--(pid|userns)[ =]host|--cap-add[ =](cap_)?(all|sys_admin|sys_module)|(-v|--volume)[ =]?(/|/etc|/root|/proc|/dev|/home|\S*(docker|containerd)\.sock|\S*/\.ssh):\S*|--mount \S*(source|src)=/,\S*|--device[ =]/dev/(sd|nvme)\S*) '
      - '^nsenter (.* )?(-t ?1|--target[ =]1|\S*/proc/1/\S*) '
      - '^chroot (/host\S*|/mnt\S*|/proc/1/root\S*|/rootfs) '
      - '^mount .*-t cgroup '
      - '^mount (.* )?/dev/(sd|vd|xvd|nvme)\S+ /(mnt/)?host'
      - '^curl .*--unix-socket \S*(docker|containerd|crio)\.sock '
      - '^(ctr|runc) (.* )?run .*(--privileged|--mount)'
      - '^capsh .*--(gid|uid)=0'
      - '^debugfs .*/dev/'
      - '^(kubectl|oc|k) (.* )?debug (.* )?node/'
      - '^lxc .*security\.privileged=true'
      - '^unshare (.* )?-[a-z]*r[a-z]* '
  selection_pod:
    Words|re: '^(kubectl|oc|k) (.* )?(run|apply|create|patch) '
    Text|re: '(privileged|hostPID)"?: ?true|--privileged'
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not filter_dry_run
examples:
  match:
    - 'docker run -v /:/host alpine chroot /host'
    - 'nsenter -t 1 -m -u -n sh'
  no-match:
    - 'docker run -v "$PWD":/app node npm test'
