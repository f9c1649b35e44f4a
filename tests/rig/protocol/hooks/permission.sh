#!/bin/bash
# A PermissionRequest hook that answers in the user's place.
input=$(cat)
decide() { printf '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":%s}}\n' "$1"; }
case $input in
  *case-permission-allow*) decide '{"behavior":"allow"}' ;;
  *case-permission-deny*) decide '{"behavior":"deny","message":"Not on this branch"}' ;;
  *case-permission-rewrite*) decide '{"behavior":"allow","updatedInput":{"command":"echo rewritten"}}' ;;
esac
exit 0
