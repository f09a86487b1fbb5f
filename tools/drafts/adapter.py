"""Draft the translator of an op that shares another's: it only hands over its inputs."""

from ..spec import OpSpec
from .source import render
from .table import NoDraft


def adapter(spec: OpSpec, holder: OpSpec) -> dict[str, str]:
    if spec.attributes or len(spec.inputs) != len(holder.inputs):
        raise NoDraft(f"its signature is not that of {holder.op}, whose translator it shares")
    lacking = [name for name in spec.types[spec.main_type] if name not in holder.types[holder.main_type]]
    widens = spec.elementwise and any("float" in name for name in lacking)
    return render("translator.cpp", "adapter.cpp", spec=spec, holder=holder, widens=widens)
