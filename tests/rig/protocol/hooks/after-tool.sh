#!/bin/bash
# A PostToolUse hook that complains after the fact.
if grep -q case-feedback; then echo "Lint failed" >&2; exit 2; fi
