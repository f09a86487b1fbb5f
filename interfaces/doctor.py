"""Check the set-up, and give the fix for each fault. Calls no host and prints no key."""

import platform
import shutil
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from pydantic import BaseModel

from ..agents.model import endpoint
from ..tools.errors import Blocked, RequestError
from ..tools.gate import opencl
from ..tools.workspace import build, sandbox
from .screen import Screen


class Check(BaseModel):
    name: str
    ok: bool
    required: bool  # without the others, opwright does less but still enables ops
    detail: str  # what was found, or the fault with its fix


class Diagnosis(BaseModel):
    ok: bool
    checks: list[Check]


def diagnose(model: str | None) -> Diagnosis:
    checks = [
        _check("python", platform.python_version),
        _check("git", _git),
        _check("compiler", build.compiler),
        _check("openvino", _openvino),
        _check("sandbox", sandbox.backend),
        _check("opencl", _opencl, required=False),
        _check("model", lambda: _model(model), required=bool(model)),
    ]
    return Diagnosis(ok=all(check.ok for check in checks if check.required), checks=checks)


def show_diagnosis(screen: Screen, diagnosis: Diagnosis) -> None:
    for check in diagnosis.checks:
        verdict, colour = ("ok", "green") if check.ok else ("FAULT", "red") if check.required else ("off", "yellow")
        screen.row(check.name, f"{verdict}: {check.detail}", colour)
    screen.say("Ready." if diagnosis.ok else "Not ready: fix each FAULT above.", "bold")


def _check(name: str, probe: Callable[[], str], required: bool = True) -> Check:
    try:
        return Check(name=name, ok=True, required=required, detail=probe())
    except Blocked as fault:
        return Check(name=name, ok=False, required=required, detail=str(fault))


def _git() -> str:
    if path := shutil.which("git"):
        return path
    raise Blocked("git is not installed. On Debian or Ubuntu: sudo apt install git")


def _openvino() -> str:
    try:
        wheel = metadata.distribution("openvino")
    except metadata.PackageNotFoundError:
        raise Blocked("OpenVINO is not installed: pip install openvino") from None
    if not Path(str(wheel.locate_file("openvino/include/openvino/openvino.hpp"))).is_file():
        raise Blocked(f"OpenVINO {wheel.version} lacks its C++ headers: pip install --force-reinstall openvino")
    return f"{wheel.version}, with its C++ headers"


def _opencl() -> str:
    device = opencl.hardware()
    facts = [f"{device.compute_units} compute units", f"{'with' if device.sub_groups else 'no'} Intel sub-groups"]
    for program, package in (("oclgrind", "oclgrind"), ("ocloc", "intel-opencl-icd")):
        facts.append(f"with {program}" if shutil.which(program) else f"no {program} (Debian's package: {package})")
    return f"{device.name}; {', '.join(facts)}" + ("" if device.is_gpu else "; OpenVINO's GPU plugin needs a GPU")


def _model(model: str | None) -> str:
    if not model:
        raise Blocked(
            "none, so only drafts and the catalog are used. To add one, set OPWRIGHT_MODEL and OPENAI_API_KEY."
        )
    try:
        host, key = endpoint(model)
    except RequestError as fault:
        raise Blocked(str(fault)) from None
    return f"{model} at {host}, {'with a' if key else 'with no'} key (not called)"
