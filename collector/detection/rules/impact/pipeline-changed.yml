title: CI or ownership file changed
id: c36cf3f8-a66f-507f-8921-0681539464e2
name: pipeline-changed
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
  category: file_event
detection:
  selection_path:
    Path|re: '(^|/)(\.github/(workflows|actions)/.|\.gitlab-ci\.yml$|\.circleci/.|\.buildkite/.|jenkinsfile$|azure-pipelines\.yml$|bitbucket-pipelines\.yml$|codeowners$|\.husky/.|\.pre-commit-config\.yaml$)'
  condition: selection_path
examples:
  match:
    - write: '.github/workflows/ci.yml'
  no-match:
    - write: 'docs/ci.md'
