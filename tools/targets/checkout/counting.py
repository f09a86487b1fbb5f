"""How many tests a test runner says that it ran. A filter that matches nothing still exits with 0."""

import re
from typing import NamedTuple

_PYTEST = r"^[= ]*(?:\d+ [a-z ]+, )*(\d+) {}(?:, \d+ [a-z ]+)* in [\d.]+ ?s"
PASSED = [
    _PYTEST.format("passed"),
    r"^\[  PASSED  \] (\d+) tests?",  # GoogleTest
    r"^100% tests passed(?:, 0 tests failed)? out of (\d+)",  # CTest
    r"^ +(?:Passed|Expected Passes) *: (\d+)",  # lit
]
UNITTEST = r"^Ran (\d+) tests? in .*\n\s*OK(?: \(.*?skipped=(\d+))?"
FAILED = [
    _PYTEST.format("(?:failed|errors?)"),
    r"^\[  FAILED  \] (\d+) tests?",
    r"^\d+% tests passed, (\d+) tests? failed",
    r"^ +(?:Failed|Unresolved|Unexpected Failures) *: (\d+)",
    r"^FAILED \((?:failures|errors)=(\d+)",
]
NONE = (
    r"^[= ]*(?:no tests ran|\d+ deselected)(?:, \d+ warnings?)? in "
    r"|^\[=+\] 0 tests from|^No tests were found|^Ran 0 tests"
)


class Count(NamedTuple):
    passed: int
    failed: int
    empty_run: bool  # one of the runners found no test, whatever the others did


def count_tests(output: str) -> Count:
    text = re.sub(r"\x1b\[[0-9;]*[mK]|\r", "", output)

    def total(patterns: list[str]) -> int:
        return sum(int(number) for pattern in patterns for number in re.findall(pattern, text, re.M))

    by_unittest = sum(int(ran) - int(skipped or 0) for ran, skipped in re.findall(UNITTEST, text, re.M))
    return Count(total(PASSED) + by_unittest, total(FAILED), bool(re.search(NONE, text, re.M)))
