#!/bin/bash
# A PreToolUse hook with the less common answers.
input=$(cat)
deny='{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Denied with exit 1"}}'
case $input in
  *case-older-block*) echo '{"decision":"block","reason":"Blocked the old way"}' ;;
  *case-older-approve*) echo '{"decision":"approve","reason":"Approved the old way"}' ;;
  *case-json-exit-one*) echo "$deny"; exit 1 ;;
  *case-broken-json*) echo '{"decision": block}' ;;
  *case-off-schema*) echo '{"decision":"deny"}' ;;
  *case-null-reason*) echo "${deny/\"Denied with exit 1\"/null}" ;;
  *case-no-event*) echo "${deny/\"hookEventName\":\"PreToolUse\",/}" ;;
  *case-tagged*) echo "${deny/Denied with exit 1/[SEC-101]: No network}" ;;
  *case-silent-two*) exit 2 ;;
  *case-parallel-deny*) echo "One of three" >&2; exit 2 ;;
  *case-halt*) echo '{"continue":false,"stopReason":"Stop everything"}' ;;
esac
exit 0
