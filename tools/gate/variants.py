"""A CPU kernel has a copy for each instruction set, and a run takes only the widest. So the others are run too."""

import platform
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from .verdict import Verdict

# From the narrowest, with the flags in /proc/cpuinfo that each needs.
INSTRUCTION_SETS = {
    "SSE": {"sse2"},
    "AVX2": {"avx2", "fma", "bmi2"},
    "AVX-512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


@cache
def available() -> list[str]:
    if platform.machine() != "x86_64":
        return []
    flags = set(re.findall(r"\w+", Path("/proc/cpuinfo").read_text()))
    return [name for name, needed in INSTRUCTION_SETS.items() if needed <= flags]


def with_narrower(verdict: Verdict, run: Callable[[dict[str, str]], Verdict]) -> Verdict:
    """`verdict` is that of the widest copy. `run` checks the kernel again, in a process with other settings."""
    for name in available()[:-1]:
        again = run({"OPWRIGHT_MAX_ISA": name})
        failures = {case: f"{text} (only in the kernel's copy for {name})" for case, text in again.failures.items()}
        verdict = verdict.merge(replace(again, failures=failures))
    if absent := [name for name in INSTRUCTION_SETS if available() and name not in available()]:
        text = (
            f"the CPU kernel ran with {' and '.join(available())}, but not {' or '.join(absent)}, which this CPU lacks"
        )
        return verdict.merge(Verdict(limits={"instruction sets": text}))
    return verdict
