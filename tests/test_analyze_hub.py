"""`analyze` on transformers models: tiny ones with planted failures, and a stand-in for the hub."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from model_server import ModelServer, call
from opwright.agents.analyst import advise
from opwright.analysis import Question
from opwright.tools.errors import Blocked, RequestError
from test_analyze import analyzed, faults, in_an_empty_folder  # noqa: F401
from test_cli import COMMAND

slow = pytest.mark.slow
BERT = {"model_type": "bert", "architectures": ["BertModel"], "vocab_size": 50, "hidden_size": 16}
BERT |= {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
OWN_CODE = """
import torch, transformers
{imports}
class OwnConfig(transformers.PretrainedConfig):
    model_type = "own"

class OwnModel(transformers.PreTrainedModel):
    config_class = OwnConfig

    def __init__(self, config):
        super().__init__(config)
        self.table = torch.nn.Embedding(config.vocab_size, 4)

    def forward(self, input_ids):
        y = self.table(input_ids)
        return {{"values": torch.lgamma(y.abs() + 1) + torch.copysign(y, -y)}}
"""


def folder_with(config, **files):
    pytest.importorskip("transformers")
    Path("my model").mkdir()
    for name, text in {"config.json": json.dumps(config), **files}.items():
        Path("my model", name).write_text(text)
    return "my model"


def with_own_code(imports=""):
    auto_map = {"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"}
    config = {"model_type": "own", "vocab_size": 9, "auto_map": auto_map}
    folder = folder_with(config, **{"own.py": OWN_CODE.format(imports=imports)})
    import torch
    from safetensors.torch import save_file

    save_file(
        {"table.weight": torch.linspace(-2, 2, 36).reshape(9, 4)}, f"{folder}/model.safetensors", {"format": "pt"}
    )
    return folder


@slow
@pytest.mark.parametrize(
    ("saved_by", "fault"), [("99.0.0", "transformers-too-old"), ("4.0.0", "unsupported-architecture")]
)
def test_an_unknown_model_type_needs_no_weights_to_be_routed(saved_by, fault):
    report = analyzed(folder_with({"model_type": "unheard", "transformers_version": saved_by, "num_experts": 8}))
    assert (faults(report), report.attempts, report.profile.traits) == ({(fault,)}, [], ["mixture-of-experts"])
    assert ("--packages" in (report.next or "")) == (fault == "transformers-too-old")


@slow
def test_an_oversized_model_is_refused_from_its_description():
    with pytest.raises(Blocked, match="too large for this machine"):
        analyzed(folder_with(BERT | {"vocab_size": 10**12}), strategies="trace")


@slow
def test_pickled_weights_need_trust():
    with pytest.raises(RequestError, match=r"only as a pickle.*--trust-remote-code"):
        analyzed(folder_with(BERT, **{"pytorch_model.bin": ""}), strategies="trace")


@slow
def test_a_broken_tokenizer_does_not_hide_that_the_network_runs():
    folder = folder_with(BERT, **{"tokenizer.json": "{cut"})
    import transformers

    transformers.BertModel(transformers.BertConfig(**BERT)).save_pretrained(folder)
    report = analyzed(folder, strategies="trace")
    assert (faults(report), report.works, report.op_gap) == ({("tokenizer",)}, ["trace"], False)


@slow
def test_own_code_that_lacks_a_package_is_no_op_gap():
    report = analyzed(with_own_code("import absent_package"), trusted=True, strategies="trace")
    assert faults(report) == {("missing-dependency",)} and "absent_package" in report.findings[0].cause


@slow
def test_own_code_runs_only_when_trusted_and_then_in_the_sandbox(tmp_path):
    mark = tmp_path / "mark"
    folder = with_own_code(f"import contextlib\nwith contextlib.suppress(OSError): open({str(mark)!r}, 'w')")
    with pytest.raises(RequestError, match="--trust-remote-code"):
        analyzed(folder, strategies="trace")
    report = analyzed(folder, trusted=True, strategies="optimum-fp16,trace")
    assert faults(report) == {("unsupported-architecture",), ("missing-rule", "aten::copysign", "aten::lgamma")}
    assert report.next == Question(folder, trusted=True).command("enable") and not mark.exists()


@slow
def test_a_real_model_works_by_optimum_and_by_trace():
    pytest.importorskip("optimum.intel")
    report = analyzed("sentence-transformers/all-MiniLM-L6-v2", strategies="optimum-int8,trace")
    assert (report.works, report.profile.task) == (["optimum-int8", "trace"], "feature-extraction")


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        gated = "gated" in self.path
        self.send_response(403 if gated else 404)
        self.send_header("X-Error-Code", "GatedRepo" if gated else "RepoNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(("name", "message", "status"), [("gated", "is gated", 1), ("absent", "Check its spelling", 2)])
def test_a_model_that_the_hub_withholds_gets_a_clear_message(tmp_path, name, message, status):
    pytest.importorskip("huggingface_hub")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "home")}
        done = subprocess.run([*COMMAND, "analyze", f"org/{name}", "--json"], env=env, capture_output=True, text=True)
        server.shutdown()
    assert message in json.loads(done.stdout)["error"] and done.returncode == status


def test_a_model_gives_an_opinion_and_changes_no_result(monkeypatch):
    Path("error.log").write_text("It just stops.")
    report = analyzed("error.log")
    before = report.model_copy(deep=True)
    with ModelServer([call("finish", outcome="done", summary="The log shows no cause.")]) as server:
        server.configure(monkeypatch)
        advise(report, "scripted", lambda _: None)
    assert "It just stops." in str(server.requests) and "# Investigate a conversion issue" in str(server.requests)
    before.findings[0].opinion = "The log shows no cause."
    assert report == before
