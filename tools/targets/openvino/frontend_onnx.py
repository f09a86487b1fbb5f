"""The ONNX frontend: the translator with its ONNX_OP, its row in supported_ops.md, its tests and expected failures."""

import re
from collections.abc import Iterator

from ...drafts.table import NoDraft
from ...frameworks import framework
from ...spec import FLOATS, slug
from ..checkout import lists
from ..checkout.lists import places
from ..checkout.parts import Part, Parts, added_text, in_turn
from ..checkout.project import PLACEHOLDER
from ..checkout.tree import Edits, Tree
from .op import COMMON, Op, snake_case
from .port import Port, render
from .samples import MOST_BYTES, samples
from .translator import Ported, ported

ROOT = "src/frontends/onnx"
SOURCES, MODELS = f"{ROOT}/frontend/src", f"{ROOT}/tests/models"
DOCS, DOCS_CHECK = f"{ROOT}/docs/supported_ops.md", f"{ROOT}/docs/check_supported_ops.py"
DOMAINS, BRIDGE = f"{SOURCES}/core/operator_set.hpp", f"{SOURCES}/ops_bridge.cpp"
TESTS, BACKEND = f"{ROOT}/tests/onnx_import.in.cpp", f"{ROOT}/tests/tests_python/test_backend.py"


class Onnx:
    def __init__(self, name: str, domain: str | None, port: Port) -> None:
        """With no `domain`, the op may be of any."""
        self.name, self.domain, self.port = name, domain, port
        self.stem = snake_case(name)

    @property
    def parts(self) -> Parts:
        registered = f'a translator with ONNX_OP("{self.name}", ...), under {SOURCES}/op/'
        parts = [
            Part("onnx_translator", registered, self._registrations, self._translator, once=True),
            Part("onnx_docs", f"its row in {DOCS}, with the supported versions", self._rows, self._row, once=True),
            Part("onnx_tests", f"a .prototxt in {MODELS}/, and an OPENVINO_TEST that runs it", self._tests, self._test),
            Part(
                "onnx_expected_failures_removed",
                f"the removal of its expected failures from {BACKEND}",
                lambda tree: [BACKEND] if self._registrations(tree) and not self._xfails(tree) else [],
                self._expect_to_pass,
                applies=self._is_new,
            ),
        ]
        return Parts(self.name, lambda _: parts, (f"{ROOT}/**/*", COMMON))

    def placeholder(self, tree: Tree) -> Edits:
        if self._registrations(tree):
            raise NoDraft("it has a translator")
        # Upstream's CI wants a row for every registration. This one names no supported version.
        return in_turn(tree, lambda tree: self._file(tree, Ported(), {"core": False}), lambda tree: self._row(tree, ""))

    def faults(self, tree: Tree, base: Tree) -> Iterator[str]:
        """What the branch's lines name must exist: a domain's constant, and a test's model."""
        for constant in sorted(set(re.findall(r"\b\w+_DOMAIN\b", added_text(tree, base, self._registrations(tree))))):
            if not re.search(rf"\b{constant}\b", tree.code(DOMAINS)):
                yield f"{DOMAINS} does not declare {constant}."
            if constant not in self._constants(tree):
                yield f"{BRIDGE} does not define {constant}."
            if tree.exists(DOCS_CHECK) and f'"{constant}"' not in tree.code(DOCS_CHECK):
                yield f"{DOCS_CHECK} does not know {constant}."
        for model in re.findall(r'"([\w/.-]+)\.onnx"', added_text(tree, base, self._tests(tree))):
            if not tree.exists(f"{MODELS}/{model}.prototxt"):
                yield f"A test loads {model}.onnx, and there is no {MODELS}/{model}.prototxt."

    def _is_new(self, tree: Tree) -> bool:
        request = self.port.request
        return bool(
            request and request.spec.standard and tree.exists(BACKEND) and not self._registrations(request.base)
        )

    def _constants(self, tree: Tree) -> dict[str, str]:
        """Each domain by its constant."""
        code = "".join(tree.code(path) for path in tree.glob(f"{SOURCES}/*.cpp", f"{SOURCES}/core/*.?pp"))
        return {"": "", **dict(re.findall(r'const char\*(?: const)? (\w+_DOMAIN) = "([\w.-]*)"', code))}

    def _registrations(self, tree: Tree) -> list[str]:
        """Those of the version range that has the most."""
        call = re.compile(
            rf'\bONNX_OP(?:_M)?\(\s*"{self.name}",\s*(\w*[({{][^)}}]*[)}}]),\s*[\w:]+\s*(?:,\s*"?([\w.]+)"?\s*)?\)'
        )
        constants, ranges = self._constants(tree), dict[str, list[str]]()
        for path in sorted(set(places(tree, f'"{self.name}"', "ONNX_OP", f"{SOURCES}/op/**/*.cpp"))):
            for versions, constant in call.findall(tree.code(path)):
                if self.domain in (None, constants.get(constant, constant)):
                    ranges.setdefault(re.sub(r"\s", "", versions + constant), []).append(path)
        return max(ranges.values(), key=len, default=[])

    def _translator(self, tree: Tree) -> Edits:
        op, proof = Op.of(tree, self.name), self.port.proof
        if self.port.is_ours(tree, op) and set(proof.spec.types[proof.spec.main_type]) <= set(FLOATS):
            return self._file(tree, Ported(), self.port.context(op) | {"core": True})
        if not proof.report.ok or "translator.cpp" not in proof.parts:
            route = {"stock": "the released wheel has its own", "expansion": "it is expanded in Python there"}
            why = route.get(proof.report.route or "", proof.report.reason or proof.report.state)
            raise NoDraft(f"no translator passed the gate as an extension: {why}")
        return self._file(tree, ported(proof.parts["translator.cpp"]), {"core": False})

    def _file(self, tree: Tree, code: Ported, context: dict[str, object]) -> Edits:
        domain = self.domain or ""
        path = f"{SOURCES}/op/{domain}/{self.stem}.cpp".replace("//", "/")
        if tree.exists(path) and PLACEHOLDER not in tree.read(path):
            raise NoDraft(f"{path} exists, and holds something else")
        known = {value: constant for constant, value in reversed(self._constants(tree).items())}
        constant = known.get(domain, f"{slug(domain).upper()}_DOMAIN")
        names = {"namespace": slug(domain or "ai.onnx"), "function": f"translate_{self.stem}", "constant": constant}
        edits = {path: render("frontend/onnx.cpp", **{"spec": self.port.asked.spec, **context}, ported=code, **names)}
        return {**edits, **self._new_domain(tree, constant, domain in known)}

    def _new_domain(self, tree: Tree, constant: str, is_declared: bool) -> Edits:
        edits: dict[str, str] = {}
        if not is_declared:
            edits |= lists.inserted(
                tree, DOMAINS, r"^extern const char\* (?P<key>\w+_DOMAIN);", constant, f"extern const char* {constant};"
            )
            entry, line = r'^const char\* (?P<key>\w+_DOMAIN) = ".*";', f'const char* {constant} = "{self.domain}";'
            edits |= lists.inserted(tree, BRIDGE, entry, constant, line)
        if tree.exists(DOCS_CHECK) and f'"{constant}"' not in tree.code(DOCS_CHECK):
            edits |= lists.inserted(
                tree, DOCS_CHECK, r'^ +"(?P<key>\w*)": ?"[\w.]*",', constant, f'"{constant}":"{self.domain}",'
            )
        return edits

    def _row_pattern(self) -> str:
        domain = r"[\w.]*" if self.domain is None else re.escape(self.domain)
        return rf"^\| *{domain} *\| *{self.name} *\|"

    def _rows(self, tree: Tree) -> list[str]:
        return places(tree, self.name, rf"{self._row_pattern()} *\d", DOCS)

    def _row(self, tree: Tree, supported: str | None = None) -> Edits:
        spec, domain = self.port.asked.spec, self.domain or ""
        if found := re.search(rf"{self._row_pattern()}([^|]*)\|([^|]*)\|", tree.code(DOCS), re.M):
            oldest = re.findall(r"\d+", found[2])[-1:] or ["1"]
            return lists.spliced(
                tree, DOCS, found.span(1), (oldest[0] if supported is None else "").ljust(len(found[1]))
            )
        version = str(spec.version) if spec.standard else ""
        row = (
            f"|{domain:<24}|{self.name:<56}|{(version or '1') if supported is None else '':<24}|{version:<32}|{'':<32}|"
        )
        same_domain = rf"^\| *{re.escape(domain)} *\| *(?P<key>\w+) *\|"
        if re.search(same_domain, tree.code(DOCS), re.M):
            return lists.inserted(tree, DOCS, same_domain, self.name, row, cased=True)
        return lists.appended(tree, DOCS, row, gap=0)

    def _tests(self, tree: Tree) -> list[str]:
        models = places(tree, f'"{self.name}"', rf'^\s*op_type: "{self.name}"', f"{MODELS}/**/*.prototxt")
        names = "|".join(re.escape(path.removeprefix(f"{MODELS}/").removesuffix(".prototxt")) for path in set(models))
        runs = rf'"(?:{names})\.onnx"(?:(?!^\}})[\s\S])*\.run\w*\('
        return places(tree, ".onnx", runs, f"{ROOT}/tests/*.cpp")[:1] if models else []

    def _test(self, tree: Tree) -> Edits:
        import onnx
        from google.protobuf import text_format  # type: ignore[import-untyped, unused-ignore]

        chosen = samples(
            self.port.cases,
            lambda case: (
                len(case.model) < MOST_BYTES and case.type in ("float32", "int32", "int64", "bool", "uint8", "int8")
            ),
        )
        named = {f"{self.stem}_{each.case.type}_{number}": each for number, each in enumerate(chosen, 1)}
        models = {
            f"{MODELS}/{name}.prototxt": text_format.MessageToString(onnx.load_from_string(each.case.model))
            for name, each in named.items()
        }
        tests = list(re.finditer(r"^OPENVINO_TEST\(.*?^\}\n?", tree.code(TESTS), re.M | re.S))
        if not tests or any(tree.exists(path) and tree.read(path) != text for path, text in models.items()):
            raise NoDraft(f"{TESTS} and {MODELS}/ are not as the drafts expect")
        return {
            **models,
            **lists.spliced(tree, TESTS, (tests[-1].end(),) * 2, render("frontend/onnx_test.cpp", samples=named)),
        }

    def _xfails(self, tree: Tree) -> list[re.Match[str]]:
        if not self._is_new(tree):
            return []
        names = "|".join(case.name for case in framework("onnx").tests(self.port.asked.spec))
        return list(re.finditer(rf'^ *"OnnxBackendNodeModelTest\.(?:{names})_cpu",\n', tree.code(BACKEND), re.M))

    def _expect_to_pass(self, tree: Tree) -> Edits:
        """They are strict, so one that passes fails the run."""
        if not self.port.proof.report.ok:
            raise NoDraft("not all of ONNX's tests pass with it")
        text = tree.read(BACKEND)
        for found in reversed(self._xfails(tree)):
            text = text[: found.start()] + text[found.end() :]
        return {BACKEND: text}
