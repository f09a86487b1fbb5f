import os

import pytest

os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's cache, catalog or model. Parallel workers share one cache, so each file compiles once."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPWRIGHT_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"))
        patch.setenv("OPWRIGHT_CATALOG", str(base / "catalog"))
        patch.delenv("OPWRIGHT_INSTALLER", raising=False)
        for name in [name for name in os.environ if name.startswith(("OPENAI_", "OPWRIGHT_MODEL"))]:
            patch.delenv(name)
        yield
