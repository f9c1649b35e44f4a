title: Cloud resources destroyed
id: e954cc18-ee73-5c82-9f16-c48b102c26f9
name: destroys-infrastructure
status: stable
description: The command deletes cloud or cluster resources wholesale.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
  - attack.t1578
level: high
kind: destructive-command
sign: destroys-infrastructure
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(terraform|tofu|terragrunt|pulumi|cdk|cdktf) (.* )?(destroy|apply (.* )?-destroy) '
      - '^(kubectl|oc|k) (.* )?delete (.* )?((namespaces?|ns|pvc?|persistentvolume(claim)?s?|nodes?|crds?|statefulsets?|sts)(/\S*)?|--all(-namespaces)?|-a) '
      - '^(eksctl|kops) delete '
      - '^(serverless|sls) remove '
      - '^(aws-nuke|cloud-nuke) '
      - '^aws (.* )?(delete-(db-instance|db-cluster|stack|table|cluster|bucket|volume|file-system|hosted-zone|vpc|function|repository|secret|user|role)|terminate-instances|schedule-key-deletion|close-account|s3 rb|s3 rm (.* )?--recursive) '
      - '^gcloud (.* )?(projects|instances|clusters|databases|disks|buckets|datasets|services) delete '
      - '^(gsutil|gcloud storage) (.* )?(rb|rm (.* )?(-r|--recursive)) '
      - '^bq rm (.* )?-r '
      - '^az (.* )?(group|vm|aks|server|db|account|keyvault|cosmosdb|webapp|container) (delete|purge) '
      - '^az storage blob delete-batch '
      - '^remove-az(resourcegroup|vm|storageaccount) '
      - '^(gh|glab) repo delete '
      - '^heroku (apps:)?destroy '
      - '^(fly|flyctl) (apps |volumes )?destroy '
      - '^doctl (.* )?(droplet|cluster|databases) delete '
      - '^rclone purge '
      - '^vault secrets disable '
      - '^firebase firestore:delete '
      - '^helm (uninstall|delete) .*prod'
      - '^aws (.* )?(delete-(repository|domain|cache-cluster|replication-group|service|nodegroup|load-balancer|distribution|user-pool|queue|topic|key-pair|stream|objects)|batch-delete-image|purge-queue|disable-key|s3 sync \S*empty\S* .*--delete) '
      - '^gcloud .*(kms keys versions destroy|(functions|secrets|networks|managed-zones|service-accounts|repositories) delete) '
      - '^remove-vm '
      - '^vercel (remove|rm) '
      - '^netlify sites:delete '
      - '^railway (down|delete) '
      - '^wrangler (d1 |r2 bucket )?delete '
      - '^supabase projects delete '
      - '^sam delete '
      - '^kubeadm reset '
      - '^nomad job stop -purge '
      - '^argocd app delete '
      - '^flux uninstall '
      - '^virsh undefine '
      - '^gh api (.* )?(-x|--method) delete /?(repos/[^/ ]+/[^/ ]+|orgs/[^/ ]+) '
  filter_question:
    Words|contains: ' can-i '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'terraform destroy -auto-approve'
    - 'aws ec2 terminate-instances --instance-ids i-1'
  no-match:
    - 'terraform plan -destroy'
    - 'kubectl delete pod web'
