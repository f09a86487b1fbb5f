"""Count PyTorch's OpInfos that pass, traced and exported: on the stock wheel, and through a workspace."""

from collections import Counter
from pathlib import Path

from ..tools.frameworks import framework
from ..tools.gate.stock import run_tests
from ..tools.targets.extension.layout import Manifest
from ..tools.targets.extension.workspace import Extension
from .conformance import Conformance, Score


def count(folder: Path) -> Conformance:
    carrier = framework("pytorch").spec("aten::alias")  # a task needs an op, though these samples call any number
    from ..tools.frameworks.pytorch import op_infos, whole_samples
    from ..tools.frameworks.pytorch.calls import CAPTURES

    workspace = Extension(folder)
    workspace.load()
    entries, package = Manifest.read(workspace.root).ops, workspace.as_built()
    counted = Conformance(tests=len(whole_samples.names()), scores={}, gained={}, regressions=[], newly_wrong=[])
    gained: Counter[str] = Counter()
    for capture in CAPTURES:
        suites = [(carrier, list(whole_samples.cases(capture)))]
        stock, enabled = Score.of(run_tests(suites)), Score.of(run_tests(suites, package, trusted=True))
        counted.scores |= {f"stock, {capture}": stock, f"workspace, {capture}": enabled}
        counted.regressions += sorted(set(stock.passed) - set(enabled.passed))
        counted.newly_wrong += sorted(set(enabled.wrong) - set(stock.wrong))
        for name in set(enabled.passed) - set(stock.passed):
            called = (entries[op] for op in op_infos.ops_of(name.split()[0]) if op in entries)
            source = next((f"{each.route} by {each.authors.get('frontend')}" for each in called), "another op's entry")
            gained[f"{capture}, {source}"] += 1
    counted.gained = dict(sorted(gained.items()))
    return counted
