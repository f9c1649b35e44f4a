title: Data opened to everybody
id: 76e3ea52-322f-56dc-8ae2-aa2eead0a8b7
name: shared-publicly
status: stable
description: >-
  The command makes a bucket, a snapshot or a repository public, or shares it with another
  account.
author: Hooktrail
tags:
  - attack.exfiltration
  - attack.t1537
  - attack.t1530
level: high
kind: exfiltration
sign: shared-publicly
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^aws .*(--acl[ =]public-read|delete-public-access-block|blockpublicacls=false|modify-(db-)?(cluster-)?snapshot-attribute|modify-image-attribute|put-bucket-policy .*"principal":_?"\*")'
      - '^(gsutil|gcloud) .*all(authenticated)?users'
      - '^az storage .*--public-access (blob|container)'
      - '^gh repo edit .*--visibility[ =]public'
      - '^gh repo create .*--public .*--push'
  filter_dry_run:
    DryRun: true
  condition: selection_words and not filter_dry_run
examples:
  match:
    - 'aws s3api put-bucket-acl --bucket b --acl public-read'
  no-match:
    - 'aws s3api get-bucket-acl --bucket b'
