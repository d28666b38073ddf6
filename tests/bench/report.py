"""Timings, and the Markdown that they are printed as."""

import math
import time
from collections import defaultdict
from contextlib import contextmanager


class Timings(defaultdict):
    """Lists of milliseconds, by what was timed."""

    def __init__(self):
        super().__init__(list)

    @contextmanager
    def of(self, name):
        start = time.perf_counter()
        yield
        self[name].append((time.perf_counter() - start) * 1000)


def p99(values):
    return sorted(values)[math.ceil(len(values) * 0.99) - 1]


def figure(value):
    return f"{value:,.1f}" if value < 100 else f"{value:,.0f}"


def flagged(text, *, when):
    return f"**{text} (!)**" if when else text


def at_most(limit, value):
    return flagged(figure(value), when=value > limit)


def print_table(header, rows):
    print("| " + " | ".join(header) + " |")
    print("|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print("| " + " | ".join(cell if isinstance(cell, str) else figure(cell) for cell in row) + " |")
    print(flush=True)
