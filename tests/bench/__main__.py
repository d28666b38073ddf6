"""The benchmark. It prints the tables of docs/performance.md, where the method is. (!) marks a missed limit."""

import argparse
import importlib
import sys
import time

import uvloop

from tests.bench.sizes import QUICK, Sizes

SECTIONS = ("race", "features", "imports", "acks", "memory", "tokens")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small sizes and no chart, to see that it works")
    asked = parser.parse_args()
    if unknown := set(asked.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}. Choose from {', '.join(SECTIONS)}")
    for section in asked.sections or SECTIONS:
        print(f"## {section}\n", flush=True)
        start = time.perf_counter()
        uvloop.run(importlib.import_module(f"tests.bench.{section}").run(QUICK if asked.quick else Sizes()))
        print(f"{section} took {time.perf_counter() - start:.0f} s.\n", file=sys.stderr)


main()
