"""What needs no model in an onnx-mlir tree: the lists, the tests' keys, the table's row, and all of a unary op."""

import re
from dataclasses import dataclass
from functools import cached_property

from ...drafts.graph import lower
from ...drafts.table import NoDraft
from ...frameworks import framework
from ...spec import FLOATS, OpSpec
from ..checkout import lists
from ..checkout.parts import in_turn
from ..checkout.project import PLACEHOLDER, Request
from ..checkout.rendering import renderer
from ..checkout.tree import Edits, Tree
from . import reading
from .formula import Formula, formula
from .reading import BACKEND, COMMON, CONVERSION, DIALECT, GENERATOR, HELPERS, KRNL, TABLE, UNSUPPORTED

render = renderer(__file__)
UNARY = f"{DIALECT}/ONNXOps/Math/ElementwiseUnary.cpp"
ELEMENTWISE, ELEMENTWISE_LIST = f"{KRNL}/Math/Elementwise.cpp", f"{KRNL}/Math/Elementwise.hpp"
SHAPE_TESTS = "test/mlir/onnx/onnx_shape_inference.mlir"
LOWERING_TESTS = "test/mlir/conversion/onnx_to_krnl/Math/Elementwise_with_canonicalize"
BANNER = r"^//=+-+=+//\n// {}\n//=+-+=+//\n"


@dataclass
class Drafts:
    name: str
    request: Request | None = None  # None where only the status is wanted

    @property
    def spec(self) -> OpSpec:
        assert self.request
        return self.request.spec

    @property
    def op(self) -> str:
        return f"ONNX{self.name}Op"

    @cached_property
    def formula(self) -> Formula:
        assert self.request
        self._check_unary()
        if self.spec.definition:
            return formula(lower(self.spec, False, None))
        proof = self.request.prove(())  # it finds a definition, and checks that against ONNX's reference
        if not proof.report.ok:
            raise NoDraft("it has no definition that passed the gate")
        return formula(lower(proof.spec, False, None))

    def generator_entry(self, tree: Tree) -> Edits:
        within = lists.span(tree, GENERATOR, r"^version_dict = \{.*?^\}")
        entry = f'"{self.name}": [{self.spec.version}],'
        return lists.inserted(tree, GENERATOR, r'^ +"(?P<key>\w+)": \[[^\]]*\],', self.name, entry, within, cased=True)

    def inference(self, tree: Tree) -> Edits:
        self._check_unary()
        self._check_no_placeholder(reading.methods(tree, self.name, "inferShapes"))
        return self._in_section(tree, UNARY, r"(?!Support)(?P<key>\w+)", render("infer_unary.cpp", name=self.name))

    def shape_helper(self, tree: Tree, helper: str = "ONNXUnaryOpShapeHelper") -> Edits:
        if helper == "ONNXUnaryOpShapeHelper" and UNARY not in reading.methods(tree, self.name, "inferShapes"):
            raise NoDraft("its shapes are not those of a unary op")
        entry = rf"^using ONNX(?P<key>\w+)OpShapeHelper = {helper};"
        return lists.inserted(tree, HELPERS, entry, self.name, f"using {self.op}ShapeHelper = {helper};")

    def supported(self, tree: Tree) -> Edits:
        if not reading.methods(tree, self.name, "inferShapes"):
            raise NoDraft("it has no shape inference")
        return lists.spliced(
            tree, UNSUPPORTED, lists.span(tree, UNSUPPORTED, rf"^UNSUPPORTED_OPS\({self.op}\) *\n?"), ""
        )

    def shape_test(self, tree: Tree) -> Edits:
        return lists.appended(tree, SHAPE_TESTS, self._lit("?x10", None))

    def lowering(self, tree: Tree) -> Edits:
        self._check_no_placeholder([path for path, _ in reading.patterns(tree, self.name)])
        builder = tree.code("src/Dialect/Mlir/DialectBuilder.hpp")
        if absent := [method for method in self.formula.methods if not re.search(rf"\bValue {method}\(", builder)]:
            raise NoDraft(f"this tree's MathBuilder has no {absent[0]}")
        in_header = "ELEMENTWISE_UNARY(" in tree.code(ELEMENTWISE_LIST)
        context = {"name": self.name, "formula": self.formula, "in_header": in_header}
        title = r"Scalar unary ops for lowering ONNX(?P<key>\w+)Op"
        return in_turn(
            tree,
            lambda tree: self._in_section(tree, ELEMENTWISE, title, render("emit_scalar.cpp", **context)),
            self._fusible,
            lambda tree: (
                self._in_header(tree, render("scalar_op.cpp", **context)) if in_header else self._pattern(tree)
            ),
        )

    def lowering_tests(self, tree: Tree) -> Edits:
        if f"emitScalarOpFor<{self.op}>" not in tree.code(ELEMENTWISE):
            raise NoDraft("its lowering is not an element-wise one")
        # What an older lowering emits is not known here.
        assert self.request
        drafted = f"emitScalarOpFor<{self.op}>" not in self.request.base.code(ELEMENTWISE)
        test = self._lit("64x128", self.formula.instructions if drafted else [])
        edits = dict(lists.appended(tree, f"{LOWERING_TESTS}.mlir", test))
        for path in tree.glob(f"{LOWERING_TESTS}_O3.mlir"):
            edits |= lists.appended(tree, path, test)
        return edits

    def backend_tests(self, tree: Tree) -> Edits:
        lowerings = [path for path, _ in reading.patterns(tree, reading.classes(tree, self.name))]
        if not (lowerings or reading.rewrites(tree, self.name)) or any(PLACEHOLDER in tree.code(p) for p in lowerings):
            raise NoDraft("the support table must not list an op that is not lowered")
        if any(attribute.name == "seed" for attribute in self.spec.attributes):
            raise NoDraft("its results are random")
        sources = tree.code(ELEMENTWISE) + tree.code(ELEMENTWISE_LIST)
        floats_only = re.search(rf"struct ScalarOp<(?:mlir::)?{self.op}> \{{[^}}]*IOp = NotSup", sources)
        types = self.spec.types[self.spec.main_type]
        limit = "Only supports floating-point types." if floats_only and set(types) - set(FLOATS) else None
        cases = framework("onnx").tests(self.spec)
        tests = sorted(case.name for case in cases if not limit or case.type in FLOATS)
        block = render("backend.py", name=self.name, least=self._least_opset(), limit=limit, tests=tests)
        tags = list(re.finditer(r"^( *)# ==OP== +(\w+)", tree.read(BACKEND), re.M))
        if not tags:
            raise NoDraft(f"{BACKEND} is not laid out as the drafts expect")
        after = next((tag for tag in tags if tag[2].lower() > self.name.lower()), tags[-1])
        return lists.spliced(tree, BACKEND, (after.start(),) * 2, re.sub(r"(?m)^(?=.)", after[1], block))

    def table_row(self, tree: Tree) -> Edits:
        """As utils/documentOps.py prints it. Running that would also commit whatever else has gone stale."""
        tags = dict(re.findall(r"==(\w+)== +(.*\S)", reading.backend_block(tree, self.name)))
        if "MIN" not in tags:
            raise NoDraft("it has no backend tests with a ==MIN== tag")
        floor = re.search(r"^min_opset_default = (\d+)", tree.code("utils/documentOps.py"), re.M)
        last = int(tags["UNSUPPORTED"]) - 1 if "UNSUPPORTED" in tags else "*"
        notes = [tags[tag].removesuffix(".") + "." if tag in tags else "" for tag in ("LIM", "TODO")]
        row = (
            f"| **{self.name}** |{max(int(tags['MIN']), int(floor[1]) if floor else 1)} - {last} |{' |'.join(notes)} |"
        )
        if reading.table_row(tree, self.name):
            return lists.spliced(tree, TABLE, lists.span(tree, TABLE, rf"^\| \*\*{self.name}\*\* [^\n]*"), row)
        return lists.inserted(tree, TABLE, r"^\| \*\*(?P<key>\w+)\*\*", self.name, row, cased=True)

    def inference_placeholder(self, tree: Tree) -> Edits:
        if reading.methods(tree, self.name, "inferShapes") or not reading.definition(tree, self.name):
            raise NoDraft("there is nothing to hold a place for")
        return in_turn(
            tree,
            lambda _: {f"{DIALECT}/ONNXOps/{self._file}": render("infer_placeholder.cpp", name=self.name)},
            lambda tree: self.shape_helper(tree, "ONNXUnimplementedOpShapeHelper"),
            self.supported,
        )

    def lowering_placeholder(self, tree: Tree) -> Edits:
        if any(reading.patterns(tree, self.name)) or not reading.definition(tree, self.name):
            raise NoDraft("there is nothing to hold a place for")
        source = {f"{KRNL}/{self._file}": render("lower_placeholder.cpp", name=self.name)}
        return in_turn(tree, lambda _: source, self.registration)

    def registration(self, tree: Tree) -> Edits:
        edits: dict[str, str] = {}
        for path, function in sorted(set(reading.patterns(tree, self.name))):
            if not re.search(rf"{function}\([^,)]*,[^,)]*,[^,)]*\)", tree.code(path)):
                raise NoDraft(f"{function} takes options")
            key = function.removeprefix("populateLoweringONNX")
            declaration = (
                f"void {function}(\n    mlir::RewritePatternSet &, mlir::TypeConverter &, mlir::MLIRContext *);"
            )
            for file, entry, text in [
                (COMMON, r"^void populateLoweringONNX(?P<key>\w+)\([^;{]*;", declaration),
                (CONVERSION, r"^  populateLoweringONNX(?P<key>\w+)\(.*;", f"{function}(patterns, typeConverter, ctx);"),
            ]:
                if f"{function}(" not in tree.code(file):
                    edits |= lists.inserted(tree.with_edits(edits), file, entry, key, text)
        return edits

    @property
    def _file(self) -> str:
        return f"{'ML' if self.spec.domain == 'ai.onnx.ml' else 'Math'}/{self.name}.cpp"

    def _check_unary(self) -> None:
        ports = self.spec.inputs + self.spec.outputs
        if not self.spec.elementwise or len(ports) != 2 or ports[0].type != ports[1].type:
            raise NoDraft("it is not an element-wise op from one tensor to one of the same type")
        if "float32" not in self.spec.types[self.spec.main_type]:
            raise NoDraft("it takes no floats")

    @staticmethod
    def _check_no_placeholder(found: list[str]) -> None:
        if found:
            raise NoDraft(f"its placeholder in {found[0]} has to be filled in")

    def _least_opset(self) -> int:
        import onnx.defs

        schemas = onnx.defs.get_all_schemas_with_history()
        return min(s.since_version for s in schemas if (s.name, s.domain) == (self.name, self.spec.domain))

    def _lit(self, shape: str, instructions: list[str] | None) -> str:
        self._check_unary()
        if odd := [each.name for each in self.spec.attributes if each.required and each.type != "float"]:
            raise NoDraft(f"its attribute {odd[0]} is not a float")
        given = ", ".join(f"{each.name} = 1.5 : f32" for each in self.spec.attributes if each.type == "float")
        attributes = f" {{{given}}}" if given else ""
        return render("lit.mlir", name=self.name, shape=shape, attributes=attributes, instructions=instructions)

    def _in_section(self, tree: Tree, path: str, title: str, text: str) -> Edits:
        """Before the first titled section whose name sorts later."""
        sections = list(re.finditer(BANNER.format(title), tree.read(path), re.M))
        if not sections:
            raise NoDraft(f"{path} is not laid out as the drafts expect")
        after = next((each for each in sections if each["key"].lower() > self.name.lower()), sections[-1])
        return lists.spliced(tree, path, (after.start(),) * 2, text + "\n")

    def _fusible(self, tree: Tree) -> Edits:
        names = list(re.finditer(r"mlir::ONNX(\w+)Op\b", tree.code(ELEMENTWISE)))
        start, end = lists.span(tree, ELEMENTWISE, r"return enqueueFusibleOp<\s*mlir::.*?>")
        inside = [each for each in names if start < each.start() < end]
        after = next((each for each in inside if each[1] > self.name), inside[0])
        return lists.spliced(tree, ELEMENTWISE, (after.start(),) * 2, f"mlir::{self.op}, ")

    def _in_header(self, tree: Tree, scalar_op: str) -> Edits:
        entry, line = r"^ELEMENTWISE_UNARY\(mlir::ONNX(?P<key>\w+)Op\)", f"ELEMENTWISE_UNARY(mlir::{self.op})"
        struct = r"^template <>\nstruct ScalarOp<mlir::ONNX(?P<key>\w+)Op> \{[^}]*\};\n(?:DECL_EMIT.*\n)?\n"
        return in_turn(
            tree,
            lambda tree: lists.inserted(tree, ELEMENTWISE_LIST, entry, self.name, line),
            lambda tree: lists.inserted(tree, ELEMENTWISE_LIST, struct, self.name, scalar_op),
        )

    def _pattern(self, tree: Tree) -> Edits:
        entry = r"^ +ONNXElementwise\w+OpLowering<mlir::ONNX(?P<key>\w+)Op>,$"
        return lists.inserted(tree, ELEMENTWISE, entry, self.name, f"ONNXElementwiseUnaryOpLowering<mlir::{self.op}>,")
