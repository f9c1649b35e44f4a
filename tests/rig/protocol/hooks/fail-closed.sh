#!/bin/bash
# Crashes, under "onFailure": "block".
if grep -q case-fail-closed; then echo "No policy file" >&2; exit 1; fi
