title: Disk wiped
id: 26931621-fb63-5493-bd64-3d25f9b4d2cd
name: wipes-disk
status: stable
description: The command formats or overwrites a disk.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1561
level: critical
kind: destructive-command
sign: wipes-disk
logsource:
  category: process_creation
detection:
  selection_written:
    Writes|re: '^/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper/|md\d|dm-)|physicaldrive\d'
  selection_words:
    Words|re:
      - '^(mkfs\S*|mke2fs|mkswap|newfs\S*|blkdiscard|shred|wipefs (.* )?(-[a-z]*a[a-z]*|--all)|sgdisk (.* )?(-z|--zap\S*|-o|--clear)|sfdisk --delete|cryptsetup (.* )?(luksformat|lukserase|erase)|nvme (format|sanitize)|hdparm .*--security-erase\S*|badblocks (.* )?-[a-z]*w[a-z]*) (.* )?/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper/|md)'
      - '^parted .*/dev/.* (mklabel|rm) '
      - '^diskutil (.* )?(erasedisk|zerodisk|randomdisk|erasevolume|secureerase|partitiondisk|deletecontainer|deletevolume) '
      - '^(format(\.com)? [a-z]:|format-volume|clear-disk|remove-partition|zpool destroy|lvremove|vgremove) '
  selection_diskpart:
    Program: 'diskpart'
    Text|contains: 'clean'
  filter_rights:
    Program: ['chmod', 'chown']
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'dd if=/dev/zero of=/dev/sdc bs=1M'
    - powershell: 'Clear-Disk -Number 1 -RemoveData'
  no-match:
    - 'dd if=/dev/sdc of=disk.img'
