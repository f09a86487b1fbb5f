"""A project's drafts, applied in memory: no git, no compiler and no gate."""

from opwright.evals.checkouts import TREES
from opwright.tools.drafts.table import NoDraft
from opwright.tools.targets import project_of
from opwright.tools.targets.checkout.project import Request
from opwright.tools.targets.checkout.tree import Tree


class Drafted:
    def __init__(self, project, spec, stages=(), proof=None, edits=None):
        self.base = self.tree = Tree(TREES / project, edits or {})
        self.spec, self.project = spec, project_of(self.base.root)
        self.request = Request(spec, stages, self.base, lambda _: proof)
        self.steps = {step.name: step for step in self.project.steps(self.request)}
        self.refused = {}
        for name, step in self.steps.items():
            if step.faults(self.tree):
                self.apply(self.edits_of(name))

    def edits_of(self, name):
        try:
            return self.steps[name].draft(self.tree)
        except NoDraft as cause:
            self.refused[name] = str(cause)
        try:
            return self.steps[name].placeholder(self.tree)
        except NoDraft:
            return {}

    def apply(self, edits):
        self.tree = self.tree.with_edits(edits)

    def faults(self, edits=None):
        tree = self.tree.with_edits(edits or {})
        return [fault for step in self.steps.values() for fault in step.faults(tree)]

    def missing(self):
        return {part for part, exists in self.project.status(self.tree, self.spec.op).items() if not exists}

    def text(self, ending):
        (path,) = [path for path in self.tree.edits if path.endswith(ending)]
        return self.tree.read(path)
