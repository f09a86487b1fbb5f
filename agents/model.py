"""The model client: how to reach an OpenAI-compatible model, and what its faults mean."""

from __future__ import annotations

import math
import os
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..tools.errors import RequestError

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

OPENAI_HOST = "api.openai.com"
RETRIES = 4  # made by the openai package, which backs off and honours Retry-After

_KEY_LIKE = re.compile(r"(?<![\w-])sk-[\w*-]{20,}")
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@]+:[^/\s@]+(?=@)")
# OpenAI's two forms, vLLM's two, and llama.cpp's, which has come with status 400 and 500.
_CONTEXT_FULL = re.compile(
    "context_length_exceeded|exceeds the context window|maximum context length|maximum model length"
    "|exceed_context_size_error"
)


class ModelError(Exception):
    """The model gave no usable reply. The message is for people, and holds no key."""


class Refused(ModelError):
    """No later call can succeed either: a bad key, no quota, an unknown model."""


class ContextFull(ModelError):
    """The conversation no longer fits."""


class Garbled(ModelError):
    """The server answered, but the model's tool calls have the wrong form."""


def endpoint(name: str) -> tuple[str, str]:
    """The host of the model `name`, and the key for it."""
    host, key = urlsplit(_base_url()).hostname or "", _key()
    if _is_openai(host) and not key:
        raise RequestError(f"The model {name} needs a key: set OPENAI_API_KEY, or OPENAI_BASE_URL for another server.")
    if not (key.isascii() and key.isprintable()):
        raise RequestError("OPENAI_API_KEY holds a character that no key has: copy it again.")
    return host, key


def connect(name: str) -> BaseChatModel:
    """The model `name` at OPENAI_BASE_URL, or at OpenAI itself. Nothing is sent yet."""
    host, key = endpoint(name)
    api = os.environ.get("OPWRIGHT_MODEL_API") or ("responses" if _is_openai(host) else "chat")
    if api not in ("responses", "chat"):
        raise RequestError(f"OPWRIGHT_MODEL_API must be 'responses' or 'chat', not {api!r}.")
    timeout = _timeout()

    from langchain_openai import ChatOpenAI  # takes two seconds
    from pydantic import SecretStr

    disable_tracing()
    # The URL and the key are always given: otherwise LangChain takes them from LangSmith's variables.
    return ChatOpenAI(
        model=name,
        base_url=_base_url(),
        api_key=SecretStr(key or "none"),
        use_responses_api=api == "responses",
        timeout=timeout,
        max_retries=RETRIES,
        disable_streaming=True,  # a whole reply can be retried, half a stream cannot
    )


def disable_tracing() -> None:
    """Keep LangChain and LangGraph from sending runs to LangSmith, whatever the environment says."""
    import langsmith

    langsmith.configure(enabled=False)
    for retired in ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"):  # with tracing off, these make every call raise
        os.environ.pop(retired, None)


def explain(error: Exception) -> ModelError:
    """What a failed call means, after the client's own retries."""
    import openai
    from pydantic import ValidationError

    body = getattr(error, "body", None)
    said = str(body.get("message", body) if isinstance(body, dict) else body or error)
    said = " ".join(redact(said).split())[:300]
    server = f"the model server at {redact(_base_url())}"
    match error:
        case _ if _CONTEXT_FULL.search(f"{error} {body}"):
            return ContextFull(f"the conversation does not fit the model's context: {said}")
        case openai.AuthenticationError() | openai.PermissionDeniedError():
            return Refused(f"{server} refused the key (HTTP {error.status_code}); check OPENAI_API_KEY: {said}")
        case openai.NotFoundError():
            return Refused(f"{server} has no such model (HTTP 404); check --model and OPENAI_BASE_URL: {said}")
        case openai.RateLimitError() if "insufficient_quota" in (error.type, error.code):
            return Refused(f"the account has no quota left (HTTP 429); check its credit and limits: {said}")
        case openai.RateLimitError():
            return ModelError(f"the rate limit of {server} did not lift (HTTP 429): {said}")
        case openai.APIStatusError():
            return ModelError(f"{server} answered HTTP {error.status_code}: {said}")
        case openai.APITimeoutError():
            return ModelError(f"{server} timed out after {_timeout():g} s; OPWRIGHT_MODEL_TIMEOUT sets the limit")
        case openai.APIConnectionError():
            return ModelError(f"the connection to {server} failed: {redact(str(error.__cause__ or said))}")
        case ValidationError():
            return Garbled("the model's tool calls could not be read")
        case _:
            return ModelError(f"{server} sent something that is not a model's reply: {said}")


def redact(text: str) -> str:
    """`text` without keys, and without the lone surrogates that JSON can carry but no file can."""
    if len(key := _key()) >= 8:  # a shorter one is a local server's dummy, and may be an ordinary word
        text = text.replace(key, "[key]")
    return _URL_PASSWORD.sub("[key]", _KEY_LIKE.sub("[key]", text)).encode(errors="replace").decode()


def _is_openai(host: str) -> bool:
    return host == OPENAI_HOST or host.endswith(f".{OPENAI_HOST}")


def _key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def _base_url() -> str:
    url = os.environ.get("OPENAI_BASE_URL", "").strip() or f"https://{OPENAI_HOST}/v1"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise RequestError("OPENAI_BASE_URL must look like http://localhost:8000/v1.")  # what it holds may be a password


def _timeout() -> float:
    text = os.environ.get("OPWRIGHT_MODEL_TIMEOUT") or "600"
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise RequestError(f"OPWRIGHT_MODEL_TIMEOUT must be a positive number of seconds, not {text!r}.")
