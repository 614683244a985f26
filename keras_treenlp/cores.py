"""How many cores the process may use."""

import os
import sys


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def half_the_cores() -> int:
    return max(count_cores() // 2, 1)
