"""The extension workspace: a folder of ops that builds into one library and works without opwright."""

import importlib.util
import logging
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import git
import pydantic
from filelock import FileLock

from ...cases import Array, Case
from ...errors import Blocked, RequestError
from ...report import STAGES, Origin, Stage
from ...spec import DECOMPOSITION, OpSpec, slug
from ...workspace import build, repository, sandbox
from ...workspace.build import BuildError, Tree
from ...workspace.cache import cache_dir, digest, write_if_changed
from ..target import EXPANSION, Change, Conflict, Package, Parts, expansion_uses
from . import layout, symbols, upgrade
from .layout import LIBRARY, STAGE_FILES, VERSION_STAMP, Entry, Fusion, Manifest


class Extension:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        if self.root.exists() and not self.root.is_dir():
            raise RequestError(f"{root} is a file. A workspace is a folder.")
        if not (self.root / "manifest.json").exists() and any(self.root.glob("[!.]*")):
            raise RequestError(f"{root} holds other files and no opwright workspace. Name a new or empty folder.")
        Manifest.read(self.root)

    def specs(self) -> list[OpSpec]:
        paths = sorted(self.root.glob("ops/*/spec.json"))
        return [_parsed(layout.text_of(path), f"ops/{path.parent.name}") for path in paths]

    def status(self, op: str) -> dict[str, Any]:
        folder = self.root / "ops" / slug(op)
        entry = Manifest.read(self.root).ops.get(op)
        parts = {stage: all((folder / name).exists() for name in names) for stage, names in STAGE_FILES.items()}
        parts["frontend"] |= (folder / EXPANSION).exists()
        if entry and entry.state == "scaffolded":
            parts["frontend"] = False  # a placeholder is no translator
        more = {"spec": (folder / "spec.json").exists(), "tests": any(folder.glob("test_*.py"))}
        return {"target": "extension", "op": op, "state": entry.state if entry else None, "parts": parts | more}

    def stage_files(self, stage: Stage) -> tuple[str, ...]:
        return STAGE_FILES[stage]

    def read(self, spec: OpSpec) -> Parts:
        parts = layout.read_folder(self.root / _folder(spec))
        if "spec.json" in parts and (held := _parsed(parts["spec.json"], _folder(spec))).op != spec.op:
            raise RequestError(f"{spec.op} would share the folder {_folder(spec)} with {held.op}. Rename one of them.")
        return parts

    def written_by_model(self, spec: OpSpec) -> tuple[list[Stage], Origin | None]:
        entry = Manifest.read(self.root).ops.get(spec.op)
        return ([s for s, author in entry.authors.items() if author == "model"], entry.origin) if entry else ([], None)

    def package(self, spec: OpSpec, parts: Parts, whole: bool = False, sanitize: bool = False) -> Package:
        whole = whole or EXPANSION in parts  # a body may use the workspace's other ops
        others = self._ops(but=spec) if whole else self._holder(spec)
        tree = {**self._shared(), **others, **layout.under(_folder(spec), parts)}
        manifest = Manifest.read(self.root) if whole else Manifest()
        fusion = Fusion(type=spec.type_name, nodes=0, faster=False) if "fusion.cpp" in parts else None
        manifest.ops[spec.op] = Entry(folder=_folder(spec), state="failed", route=None, authors={}, fusion=fusion)
        return self._packed(tree, manifest, sanitize, checked=spec)

    def as_built(self) -> Package:
        return self._packed({**self._shared(), **self._ops()}, Manifest.read(self.root))

    def lay_out(self, spec: OpSpec, parts: Parts, folder: Path) -> Path:
        tree = {**layout.skeleton(), **self._shared(), **self._ops(but=spec), **layout.under(_folder(spec), parts)}
        for path, text in tree.items():
            write_if_changed(folder / path, text.encode())
        return folder / _folder(spec)

    def with_tests(self, spec: OpSpec, parts: Parts, cases: Sequence[Case]) -> Parts:
        from . import samples  # it imports onnx, which `status` does not need

        described = spec.model_dump_json(indent=2, exclude_defaults=True) + "\n"
        same = "spec.json" in parts and OpSpec.model_validate_json(parts["spec.json"]) == OpSpec.model_validate_json(
            described
        )
        added = {} if same else {"spec.json": described}
        if not cases:
            return {**parts, **added}
        if not same or "cases.json" not in parts:
            added["cases.json"] = samples.cases_file(spec, cases)
        sources = {**self._holder(spec), **parts}
        emits_op = any(spec.type_name in text for path, text in sources.items() if path.endswith("translator.cpp"))
        stages = [
            stage for stage in STAGES if STAGE_FILES[stage][0] in parts or (stage == "frontend" and EXPANSION in parts)
        ]
        return {**{f"test_{stage}.py": samples.test_file(spec, stage, emits_op) for stage in stages}, **parts, **added}

    def run_tests(self, spec: OpSpec, parts: Parts, stage: Stage) -> sandbox.Outcome:
        with TemporaryDirectory(prefix="opwright-") as name:
            tests = self.lay_out(spec, parts, Path(name)) / f"test_{stage}.py"
            for path, content in self.package(spec, parts).items():
                write_if_changed(Path(name, path), content)
            command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--maxfail=3", tests.relative_to(name)]
            return sandbox.run(command, sandbox.Policy(Path(name), gpu=True))  # type: ignore[arg-type]

    def neighbours(self, spec: OpSpec) -> list[tuple[bytes, list[Array]]]:
        from . import samples

        stored = (path for path in sorted(self.root.glob("ops/*/cases.json")) if path.parent.name != spec.slug)
        return [sample for path in stored for sample in samples.read(path)]

    def commit(self, change: Change, always: bool) -> list[str]:
        """Each step can be repeated, so the same change finishes a move that was killed part-way."""
        with self._lock():
            now = self.read(change.spec)
            if any(
                now.get(name) not in (change.base.get(name), change.parts.get(name)) for name in {*now, *change.base}
            ):
                raise Conflict
            repo, manifest = self._lay_foundation(), Manifest.read(self.root)
            written, notes = self._write_parts(change, repo)
            manifest.ops[change.spec.op] = _entry(change, manifest.ops.get(change.spec.op))
            self._build()  # first, so that the manifest never lists an op that the library lacks
            write_if_changed(self.root / "manifest.json", manifest.text().encode())
            if always:  # an earlier run may have left the op's files uncommitted
                paths = (self.root / _folder(change.spec) / name for name in change.parts)
                written += [path for path in paths if not repository.is_tracked(repo, path)]
            verb = "Scaffold" if change.report.state == "scaffolded" else change.verb
            return notes + self._record(repo, written, f"{verb} {change.spec.op}", always)

    def create(self) -> None:
        with self._lock():
            if not (self.root / "manifest.json").exists():
                repo = self._lay_foundation()
                self._build()
                self._record(repo, [], "Start the workspace", always=False)

    def choose_fusions(self, faster: Mapping[str, bool], rewrites: Collection[str]) -> None:
        """Record what a whole model showed: which ops' fusions `fuse=True` applies, and which rewrites join them."""
        with self._lock():
            repo, manifest = self._lay_foundation(), Manifest.read(self.root)
            for op, chosen in faster.items():
                if fusion := manifest.ops[op].fusion:
                    fusion.faster = chosen
            manifest.rewrites = sorted({*manifest.rewrites, *rewrites})
            self._build()
            write_if_changed(self.root / "manifest.json", manifest.text().encode())
            self._record(repo, [], "Choose the fusions that a model gains from", always=False)

    def fingerprint(self, spec: OpSpec) -> str:
        entry = Manifest.read(self.root).ops.get(spec.op)
        tree = {**self._shared(), **self._holder(spec), **self.read(spec)}
        for used in sorted(expansion_uses(tree)):
            tree |= layout.under(used, layout.read_folder(self.root / "ops" / slug(used)))
        return digest([repr(entry), *tree, *tree.values()])

    def build(self) -> None:
        with self._lock():
            self._build()

    def refresh(self) -> list[str]:
        return self._upgrade() + self._follow_openvino()

    def _upgrade(self) -> list[str]:
        if not (self.root / "manifest.json").exists():
            return []
        with self._lock():
            manifest, repo = Manifest.read(self.root), repository.find(self.root)
            if manifest.shared == upgrade.blob_ids():
                return []
            changed, notes = upgrade.upgrade(self.root, upgrade.recorded(manifest), repo)
            manifest.format, manifest.shared = layout.FORMAT, upgrade.blob_ids()
            write_if_changed(self.root / "manifest.json", manifest.text().encode())
            with suppress(BuildError, Blocked):  # what comes next reports it
                self._build()
            notes += self._record(repo, changed, "Upgrade the shared files", always=False) if repo else []
        return ["the workspace's shared files were upgraded to this version of opwright", *notes]

    def _follow_openvino(self) -> list[str]:
        stamp, version = self.root / VERSION_STAMP, build.openvino_version()
        if (built_for := stamp.read_text().strip() if stamp.exists() else version) == version:
            return []
        try:
            self.build()
        except (BuildError, Blocked) as error:
            return [f"the workspace was built for OpenVINO {built_for}, and does not build for {version}: {error}"]
        return [f"the workspace was built for OpenVINO {built_for}, so it was rebuilt for {version}"]

    def load(self) -> ModuleType:
        if not (self.root / "manifest.json").exists():
            raise RequestError(f"There is no workspace at {self.root}. `opwright enable` makes one.")
        for note in self._upgrade():
            logging.getLogger("opwright").warning(note)
        try:
            self.build()
        except BuildError as error:
            raise RequestError(f"The workspace at {self.root} does not build:\n{error}") from error
        source = importlib.util.spec_from_file_location("opwright_workspace", self.root / "__init__.py")
        assert source and source.loader
        for name in [name for name in sys.modules if name.startswith(f"{source.name}.")]:
            del sys.modules[name]  # of a workspace that was loaded earlier
        package = sys.modules[source.name] = importlib.util.module_from_spec(source)
        source.loader.exec_module(package)
        return package

    def _lay_foundation(self) -> git.Repo:
        repo = repository.find(self.root)
        if not (self.root / "manifest.json").exists():
            manifest = Manifest(shared=upgrade.blob_ids())
            write_if_changed(self.root / "manifest.json", manifest.text().encode())  # first: it marks a workspace
        repo = repo or git.Repo.init(self.root)
        for path, text in layout.skeleton().items():
            if not (self.root / path).exists():
                write_if_changed(self.root / path, text.encode())
        return repo

    def _record(self, repo: git.Repo, written: list[Path], message: str, always: bool) -> list[str]:
        """Commit, unless the repository is the user's own. Returns notes."""
        if always or repository.is_own(repo, self.root):
            pristine = [
                path for path, text in layout.skeleton().items() if (self.root / path).read_bytes() == text.encode()
            ]
            paths = [self.root / path for path in (*pristine, "manifest.json", "gpu_config.xml")]
            try:
                repository.commit(repo, paths + written, message)
            except git.GitCommandError as error:
                return [f"The files are in place, but git did not commit them: {error.stderr.strip()}"]
        return []

    def _lock(self) -> FileLock:
        return FileLock(cache_dir("locks") / digest([str(self.root)]))

    def _shared(self) -> Tree:
        """What every op builds on: this version's files, apart from those that the workspace's owner changed."""
        fresh = {
            path: text
            for path, text in layout.skeleton().items()
            if path.startswith(("support/", "pytorch/")) or ("/" not in path and path.endswith(".py"))
        }
        own = layout.under("support", layout.read_folder(self.root / "support"))
        own |= layout.under("pytorch", layout.read_folder(self.root / "pytorch"))
        own |= {name: text for name, text in layout.read_folder(self.root).items() if name in fresh}
        return fresh | upgrade.edited(own, Manifest.read(self.root))

    def _ops(self, but: OpSpec | None = None) -> Tree:
        folders = (folder for folder in sorted(self.root.glob("ops/*/")) if not but or folder.name != but.slug)
        return {f"ops/{f.name}/{name}": text for f in folders for name, text in layout.read_folder(f).items()}

    def _holder(self, spec: OpSpec) -> Tree:
        """The files of the op whose translator this one calls."""
        folder = f"ops/{slug(spec.shares)}" if spec.shares else None
        return layout.under(folder, layout.read_folder(self.root / folder)) if folder else {}

    def _packed(self, tree: Tree, manifest: Manifest, sanitize: bool = False, checked: OpSpec | None = None) -> Package:
        files = {
            path: text
            for path, text in tree.items()
            if path.endswith((".cl", ".xml", EXPANSION, DECOMPOSITION))
            or path.startswith("pytorch/")
            or "/" not in path
        }
        files |= {"manifest.json": manifest.text(), VERSION_STAMP: build.openvino_version()}
        library = self._link(tree, sanitize, checked).read_bytes()
        return {path: text.encode() for path, text in files.items()} | {LIBRARY: library}

    def _link(self, tree: Tree, sanitize: bool = False, checked: OpSpec | None = None) -> Path:
        """The symbols of `checked` are looked at. Every other op has had, or will have, its own turn."""
        sources = list(layout.sources(tree))
        objects = build.compile_all(tree, sources, sanitize)
        if checked and not sanitize:
            own = f"{_folder(checked)}/"
            symbols.check([made for path, made in zip(sources, objects, strict=True) if path.startswith(own)], tree)
        return build.link(objects, sanitize)

    def _build(self) -> None:
        tree = {**self._shared(), **self._ops()}
        write_if_changed(self.root / "gpu_config.xml", layout.gpu_config(tree).encode())
        write_if_changed(self.root / LIBRARY, self._link(tree).read_bytes())
        write_if_changed(self.root / VERSION_STAMP, f"{build.openvino_version()}\n".encode())

    def _write_parts(self, change: Change, repo: git.Repo) -> tuple[list[Path], list[str]]:
        """Write the files that the run changed. One that git cannot bring back is kept beside its successor."""
        folder = self.root / _folder(change.spec)
        now = layout.read_folder(folder)
        after = dict.fromkeys(change.base) | dict(change.parts)
        changed = {name: text for name, text in after.items() if text != change.base.get(name)}
        notes = []
        # A new op arrives whole: half of one would break every other op's build.
        arriving = folder if folder.exists() else self.root / "build" / "arriving"
        shutil.rmtree(self.root / "build" / "arriving", ignore_errors=True)
        for name, text in changed.items():
            path = arriving / name
            if now.get(name, text) != text and not repository.is_committed(repo, path):
                kept = layout.keep_copy(path)
                notes.append(f"{name} was replaced; your uncommitted version is kept as {kept}")
            if text is None:
                path.unlink(missing_ok=True)
            else:
                write_if_changed(path, text.encode())
        if arriving != folder and arriving.exists():
            folder.parent.mkdir(exist_ok=True)
            arriving.rename(folder)
        return [folder / name for name in changed], notes


def _folder(spec: OpSpec) -> str:
    return f"ops/{spec.slug}"


def _parsed(text: str, folder: str) -> OpSpec:
    try:
        return OpSpec.model_validate_json(text)
    except pydantic.ValidationError as error:
        raise RequestError(f"The workspace's {folder}/spec.json is damaged: {error}") from error


def _entry(change: Change, old: Entry | None) -> Entry:
    report = change.report
    authors = dict(old.authors) if old else {}
    for stage, done in report.stages.items():
        if done.author and (done.author != "existing" or stage not in authors):
            authors[stage] = done.author
    fusion = old.fusion if old else None
    if report.speed and (not fusion or change.parts != change.base):  # a rerun's timing changes nothing
        faster = not report.speed.kept and report.speed.speedup > 1
        fusion = Fusion(type=change.spec.type_name, nodes=change.graph_nodes, faster=faster)
    return Entry(
        folder=_folder(change.spec),
        state=report.state,
        route=report.route,
        authors=authors,
        fusion=fusion,
        origin=change.origin or (old.origin if old else None),
    )
