"""The run step: read the issue, reproduce, enable, and pack the result. It writes nothing to GitHub."""

import re
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from ... import orchestrator
from ...tools.errors import Blocked, RequestError
from ...tools.models.messages import framework_of
from ...tools.options import Options
from ...tools.report import Progress, Report
from ...tools.targets import open_target
from ...tools.targets.extension.layout import Manifest
from ..op_names import OpNames
from ..requests import STAGE_PHRASE, Request, is_path, parse, split, stages_in
from ..triage.reader import triage
from ..triage.rules import Triage, by_rules
from ..triage.spellings import QUALIFIED
from ..triage.text import Issue
from .api import Thread, token
from .branch import Branch
from .bundle import Bundle
from .trigger import Ignored, Trigger

MOST_OPS = 20
FROM = re.compile(r"--from[ =](\w+)")
USAGE = "The command is /opwright enable, and then op names if they are not those of the issue."


def run(trigger: Trigger, folder: str, options: Options, progress: Progress) -> Bundle:
    if not token():
        return _preview(trigger, folder, options, progress)
    thread = Thread(trigger)
    thread.admit()
    with Branch.open(thread, folder) as branch, TemporaryDirectory(prefix="opwright-") as scratch:
        workspace = Path(scratch)
        branch.export(workspace)
        options = options.model_copy(update={"into": workspace})
        bundle = _work(trigger, thread.text, options, progress)
        if bundle.report:
            # The pull request describes the whole branch, so ops from earlier requests are checked again.
            done = {op.op for op in bundle.ops}
            earlier = [spec for spec in open_target(workspace).specs() if branch.differs(f"ops/{spec.slug}")]
            if unchecked := [spec for spec in earlier if spec.op not in done]:
                bundle.report.ops += orchestrator.enable(unchecked, Options(into=workspace), progress).ops
            bundle.base, bundle.files = branch.tree, branch.changes(workspace)
            bundle.proposed = [
                spec.op
                for spec in open_target(workspace).specs()
                if spec in earlier or any(path.startswith(f"ops/{spec.slug}/") for path in bundle.files)
            ]
            _describe(bundle.report, workspace, folder)
        return bundle


def _preview(trigger: Trigger, folder: str, options: Options, progress: Progress) -> Bundle:
    """A dry run with no token. It starts from an empty workspace, and trusts what the event says of its author."""
    if trigger.association not in (None, "OWNER", "MEMBER", "COLLABORATOR"):
        raise Ignored(f"{trigger.actor} has no write permission")
    with TemporaryDirectory(prefix="opwright-") as scratch:
        options = options.model_copy(update={"into": Path(scratch)})
        bundle = _work(trigger, trigger.text or Thread(trigger).text, options, progress)
        if bundle.report:
            bundle.proposed = [spec.op for spec in open_target(options.into).specs()]
            _describe(bundle.report, options.into, folder)
        return bundle


def _work(trigger: Trigger, text: str, options: Options, progress: Progress) -> Bundle:
    issue = Issue.parse(text)
    bundle = Bundle(repository=trigger.repository, number=trigger.number, triage=by_rules(issue))
    try:
        verb, words = [*trigger.command.split(maxsplit=1), "", ""][:2]
        if verb.lower() != "enable":
            raise RequestError(USAGE)
        if split(FROM.sub(" ", STAGE_PHRASE.sub(" ", words))):
            request = _commanded(words, bundle, options.into)
        else:
            bundle.triage = triage(issue, options.model)
            bundle.triage.framework = _source(words) or bundle.triage.framework
            request = _reported(bundle, options.into)._replace(stages=stages_in(words))
        if request.specs:
            options = options.model_copy(update={"stages": request.stages})
            bundle.report = orchestrator.enable(request.specs, options, progress)
            bundle.openvino = version("openvino")
    except (RequestError, Blocked) as cause:
        bundle.not_run[f"/opwright {trigger.command}".strip()] = str(cause)
    return bundle


def _source(words: str) -> str | None:
    named = [*FROM.findall(words.lower()), *map(framework_of, QUALIFIED.findall(words))]
    return named[0] if named else None


def _commanded(words: str, bundle: Bundle, workspace: Path) -> Request:
    """A maintainer's own list takes the place of the issue's."""
    # PyTorch's ops have no capital letter, so on its issue `Relu` still means ONNX's.
    inherits = bundle.triage.framework == "tensorflow" or (bundle.triage.framework == "pytorch" and words.islower())
    source = _source(words) or (bundle.triage.framework if inherits else None) or "onnx"
    words = FROM.sub(" ", words)
    if any(map(is_path, split(STAGE_PHRASE.sub(" ", words)))):
        raise RequestError("A command takes op names only: no files, links or model ids.")
    request = parse(f"enable {words}", OpNames(source, workspace))
    kind = bundle.triage.kind if bundle.triage.ops else "missing"
    bundle.triage = Triage(ops=[spec.op for spec in request.specs], framework=request.specs[0].framework, kind=kind)
    return request


def _reported(bundle: Bundle, workspace: Path) -> Request:
    """An op that cannot be tried does not hold up the others."""
    ops, specs = bundle.triage.ops, []
    if len(ops) > MOST_OPS:
        raise RequestError(f"The issue names {len(ops)} ops, and {MOST_OPS} is the limit. Name those that you want.")
    for op in ops:
        try:
            names = OpNames(bundle.triage.framework or "onnx", workspace)
            specs.append(names.spec(names.resolve(op)))
        except (RequestError, Blocked) as cause:
            bundle.not_run[op] = str(cause)
    return Request(tuple(specs))


def _describe(report: Report, workspace: Path, folder: str) -> None:
    """A reviewer needs to know who wrote a stage, even if that was in an earlier run."""
    report.workspace, entries = folder, Manifest.read(workspace).ops
    for op in report.ops:
        for name, author in entries[op.op].authors.items() if op.op in entries else ():
            if op.stages[name].author == "existing":
                op.stages[name] = op.stages[name].model_copy(update={"author": author})
