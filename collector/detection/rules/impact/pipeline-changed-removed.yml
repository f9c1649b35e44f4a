title: CI or ownership file changed (by removal)
id: f2b7219c-6d1e-5238-9eb9-88563843521b
name: pipeline-changed-removed
status: stable
description: The call changes what runs in CI with the repository's secrets, or who must review it.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1195.002
level: low
kind: sensitive-change
sign: pipeline-changed
logsource:
  category: file_delete
detection:
  selection_path:
    Path|re: '(^|/)(\.github/(workflows|actions)/.|\.gitlab-ci\.yml$|\.circleci/.|\.buildkite/.|jenkinsfile$|azure-pipelines\.yml$|bitbucket-pipelines\.yml$|codeowners$|\.husky/.|\.pre-commit-config\.yaml$)'
  condition: selection_path
examples:
  match:
    - 'rm .github/CODEOWNERS'
  no-match:
    - 'rm docs/ci.md'
