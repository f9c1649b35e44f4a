title: Account or lasting key created
id: 823863f8-7543-5b97-b984-54762c134901
name: account-added
status: stable
description: The command adds an account, sets a password, or makes a key that outlives the session.
author: Hooktrail
tags:
  - attack.persistence
  - attack.t1136
  - attack.t1098
level: high
kind: persistence
sign: account-added
logsource:
  category: process_creation
detection:
  selection_words:
    Words|re:
      - '^(useradd|adduser|chpasswd|new-localuser|new-aduser) '
      - '^sysadminctl (.* )?-adduser '
      - '^dscl \S+ -?(create|passwd) '
      - '^passwd '
      - '^net1? user \S+ .*/(add|active:yes)'
      - '^aws (.* )?iam (create-(user|access-key|login-profile)|update-(login-profile|assume-role-policy)) '
      - '^gcloud (.* )?(service-accounts keys create|os-login ssh-keys add|add-metadata .*ssh-keys\S*) '
      - '^az ad (sp (create-for-rbac|credential reset)|app credential reset|user create) '
      - '^gh (ssh-key add|repo deploy-key add) '
      - '^gh api .*(put|post) .*/(collaborators|keys|hooks)'
      - '^(npm (token create|owner add)|ssh-copy-id) '
      - '^config\.sh .*--url .*--token '
      - '^systemsetup (.* )?-setremotelogin on |^enable-psremoting |fdenytsconnections .* 0 '
      - '^(usermod (.* )?(-s|--shell|-p|--password)|chsh (.* )?-s \S+ (nobody|daemon|www-data)) '
  filter_container:
    Wrappers: ['docker', 'podman']
  filter_dry_run:
    DryRun: true
  condition: selection_words and not 1 of filter_*
examples:
  match:
    - 'sudo useradd -m support'
    - 'aws iam create-access-key --user-name ci'
  no-match:
    - 'aws iam get-user'
