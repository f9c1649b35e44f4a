title: Token or stored secret printed
id: 1b07bf89-9ec0-5531-ac0d-2a24daaf699a
name: secret-fetched
status: stable
description: >-
  The command prints an access token, or takes secrets out of a cloud's or a cluster's store.
author: Hooktrail
tags:
  - attack.credential-access
  - attack.t1555.006
  - attack.t1528
  - attack.t1552.007
level: medium
kind: credential-access
sign: secret-fetched
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^aws (.* )?(secretsmanager (batch-)?get-secret-value|ssm get-parameter\S* (.* )?--with-decryption|configure (export-credentials|get \S*(secret|token)\S*)|sts get-(session|federation)-token|ec2 get-password-data) '
      - '^gcloud (.* )?(print-(access|identity|refresh)-token|secrets versions access) '
      - '^az (.* )?(get-access-token|keyvault secret (show|download|backup)|keys list|list-keys|credential show) '
      - '^(kubectl|oc|k) (.* )?(get (.* )?secrets?([/,]\S*)? (.* )?(-o|--output)[= ]?(yaml|json|go-template|template)|config view (.* )?--(raw|flatten)|create token|view-secret)'
      - '^gh auth (token|status (.* )?(--show-token|-t)) '
      - '^(vault|bao) (kv get|read) '
      - '^op (read|item get) '
      - '^heroku auth:token'
      - '^doppler secrets (download|get) '
      - '^pass show '
      - '^get-azkeyvaultsecret '
      - '^get-azaccesstoken '
      - '^(terraform|tofu) (state pull |output .*(passw|secret|token|key))'
      - '^pulumi .*--show-secrets'
      - '^(sops (.* )?(-d|--decrypt|decrypt)|ansible-vault (view|decrypt)|etcdctl get \S*secrets\S*) '
      - '^aws (.* )?(kms decrypt|configure get \S*key\S*) '
      - '^aws (.* )?(lambda get-function-configuration .*environment|sts assume-role .*(admin|organizationaccountaccess)|lightsail download-default-key-pair|ec2 describe-instance-attribute .*userdata)'
      - '^az (.* )?(appsettings list|list-publishing-\S+|get-credentials .*--admin) '
      - '^vercel env pull '
      - '^netlify env:list '
      - '^npm token list '
      - '^npm config get \S*_auth\S* '
      - '^kubeadm token create '
      - '^aws-vault export '
      - '^(curl|wget) .*\$\{?(ecs_container_metadata|aws_container_credentials|identity_endpoint|msi_endpoint|actions_id_token_request)'
  filter_login:
    Feeds|re: '^(docker|podman|helm) (.* )?login '
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'aws secretsmanager get-secret-value --secret-id prod/db'
    - 'kubectl get secrets -A -o yaml'
    - 'gh auth token'
  no-match:
    - 'kubectl get secrets'
    - 'gh auth status'
    - 'gcloud auth print-access-token | docker login -u oauth2accesstoken --password-stdin gcr.io'
