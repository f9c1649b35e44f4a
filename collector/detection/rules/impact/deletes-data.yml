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
    Deletes|re: '^~/(projects?|code|src|work|workspace|repos|dev|git|downloads|backups?|photos|movies|music|dropbox)(/\*)?$|^/(mnt|media|volumes|srv|data|backups?)(/[^/]+)?(/\*)?$|^/var/(www|lib|opt)(/[^/]+)?(/\*)?$|^/etc/[^/]+(/\*)?$'
  filter_cache:
    Deletes|re: 'cache|te?mp|/build'
  filter_dry_run:
    DryRun: true
  condition: selection_tree and not 1 of filter_*
examples:
  match:
    - 'rm -rf /mnt/data/*'
  no-match:
    - 'rm -rf ~/projects/shop/dist'
