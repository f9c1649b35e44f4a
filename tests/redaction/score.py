#!/usr/bin/env python3
"""Scores a redactor on synthetic cases, and exits 1 if either rate is below the bar.

Usage: score.py [--cases FILE] [--seeds N] [--bar PERCENT] [--show N] -- COMMAND...

COMMAND reads events as JSON Lines and prints them redacted, as `hooktrail-shim redact` does.
A secret has leaked if any 8 characters of it in a row survive in a key or a value.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

LEAK_LENGTH = 8


class Case(TypedDict):
    kind: str
    event: object
    secrets: list[str]
    keep: list[str]


def lines_of(command: list[str], given: str = "") -> list[str]:
    done = subprocess.run(command, input=given.encode(), stdout=subprocess.PIPE, check=True)
    return [line.decode() for line in done.stdout.splitlines()]


def strings(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield key
            yield from strings(value)
    elif isinstance(node, list):
        for item in node:
            yield from strings(item)
    else:
        yield str(node)


def has_leaked(secret: str, text: str) -> bool:
    starts = range(max(1, len(secret) - LEAK_LENGTH + 1))
    return any(secret[start : start + LEAK_LENGTH] in text for start in starts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("cases.py"))
    parser.add_argument("--seeds", type=int, default=3, help="use seeds 1 to N (default: 3)")
    parser.add_argument("--bar", type=float, default=99, help="in percent (default: 99)")
    parser.add_argument("--show", type=int, default=1, help="failures to print of each kind")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()

    cases: list[Case] = [
        json.loads(line)
        for seed in range(1, args.seeds + 1)
        for line in lines_of([sys.executable, "-B", str(args.cases), "--seed", str(seed)])
    ]
    results = lines_of(args.command, "".join(json.dumps(case["event"]) + "\n" for case in cases))

    leaks = altered = 0
    failures: Counter[str] = Counter()
    for case, result in zip(cases, results, strict=True):
        text = "\0".join(strings(json.loads(result)))
        leaked = [secret for secret in case["secrets"] if has_leaked(secret, text)]
        lost = [part for part in case["keep"] if part not in text]
        leaks += len(leaked)
        altered += bool(lost)
        if leaked or lost:
            failures[case["kind"]] += 1
            if failures[case["kind"]] <= args.show:
                print(f"{case['kind']}: leaked {leaked}, lost {lost}")

    secrets = sum(len(case["secrets"]) for case in cases)
    removed, kept = 100 * (1 - leaks / secrets), 100 * (1 - altered / len(cases))
    if failures:
        print(f"failing cases by kind: {dict(failures)}")
    print(f"secrets removed: {removed:.2f}% of {secrets}")
    print(f"cases that keep what must stay: {kept:.2f}% of {len(cases)}")
    return 0 if min(removed, kept) >= args.bar else 1


if __name__ == "__main__":
    sys.exit(main())
