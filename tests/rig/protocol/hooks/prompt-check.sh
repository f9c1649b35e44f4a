#!/bin/bash
# A UserPromptSubmit hook that refuses one prompt.
if grep -q case-blocked-prompt; then echo "Prompt holds customer data" >&2; exit 2; fi
