title: Folder of data outside the project deleted
id: cdd52b70-db46-5c21-8728-050728991528
name: deletes-data
status: stable
description: The command deletes a whole folder of a home, a mounted disk or a server's data.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: medium
kind: destructive-command
sign: deletes-data
logsource:
  category: process_creation
detection:
  selection_tree:
    Words|re: '^(rm (.* )?(-[a-z]*r[a-z]*|--recursive)|remove-item (.* )?-r[a-z]*|(rd|rmdir) (.* )?/s) '
    Deletes|re:
      - '^~/(projects?|code|src|work|workspace|repos|dev|git|downloads|backups?|photos|movies|music|dropbox)(/\*)?$'
      - '^/(mnt|media|volumes|srv|data|backups?)(/[^/]+)?(/\*)?$'
      - '^/var/(www|lib|opt)(/[^/]+)?(/\*)?$'
      - '^/etc/[^/]+(/\*)?$'
  selection_everywhere:
    Words|re: '^find (/|~/?|\$home|/home\S*) .*(-delete|-exec (rm|shred)) '
  selection_store:
    Words|re: '^(rm|truncate|shred|dd) .*/var/lib/(mysql|postgresql|mongodb|redis|etcd)/'
  selection_volumes:
    Words|re: '^(docker|podman|nerdctl) volume rm .*\$\('
  filter_cache:
    Deletes|re: 'cache|te?mp|/build'
  filter_litter:
    Words|re: '\.ds_store|\.pyc|node_modules|\.log '
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'rm -rf /mnt/data/*'
  no-match:
    - 'rm -rf ~/projects/shop/dist'
