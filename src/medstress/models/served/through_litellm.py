"""`litellm:` models: Bedrock, Vertex and the rest, under our own preflight and retry layer."""

import os
import time
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from typing import Any

import orjson

from medstress.errors import InputError
from medstress.models.chat import Abilities, ModelOptions, Reply
from medstress.models.faults import Fault, read_error
from medstress.models.replies import count
from medstress.models.served.address import (
    key_for_host,
    make_address,
    scrub,
    secrets_in_environment,
)
from medstress.models.served.apis import ChatCompletions
from medstress.models.served.model import NegotiatedModel
from medstress.models.threads import in_thread


class LiteLLMModel(NegotiatedModel):
    def __init__(self, name: str, url: str | None, options: ModelOptions) -> None:
        super().__init__(name, ChatCompletions(prefill_ways=({},), listing=None), options, 8)
        self.identity = f"litellm:{name}"
        self.hosts = (f"{name.partition('/')[0]} (through litellm)",)
        self._route: dict[str, str] = {}
        self._secrets = secrets_in_environment()
        if url:
            key = key_for_host(url)
            address = make_address(url, "Authorization", key, "")
            self.identity += f"@{address.base}"
            self.hosts = (address.host,)
            # Given no key, litellm would send this host the provider's usual one.
            self._route = {"api_base": address.base, "api_key": key or "none"}
            self._secrets += address.secrets

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        # On import it would otherwise fetch a price list and read any .env file in sight.
        os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
        os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
        try:
            self._litellm: Any = await in_thread(lambda: import_module("litellm"))
        except ImportError as error:
            raise InputError("litellm: models need pip install 'medstress[litellm]'.") from error
        self._litellm.telemetry = False
        self._litellm.suppress_debug_info = True
        return await super().start(settled, prefill=prefill)

    async def attempt(self, body: Mapping[str, Any], affinity: str = "") -> Reply | Fault:
        began = time.perf_counter()
        try:
            response = await self._litellm.acompletion(
                **deepcopy(body),
                **self._route,
                timeout=self.options.timeout,
                num_retries=0,
                max_retries=0,
            )
        except Exception as error:  # Providers' own SDKs raise through it.
            return self._fault(error)
        raw = scrub(response.model_dump_json(warnings=False), self._secrets)
        try:
            reply = self.api.read(orjson.loads(raw))
        except (LookupError, TypeError, AttributeError):
            return Fault("transient", "the response is not a chat reply", raw=raw)
        if reply.stop == "error":
            return Fault("transient", reply.error or "", raw=raw)
        return replace(reply, seconds=time.perf_counter() - began, raw=raw)

    async def close(self) -> None:
        if hasattr(self, "_litellm"):
            await self._litellm.close_litellm_async_clients()

    def _fault(self, error: Exception) -> Reply | Fault:
        said = scrub(f"{type(error).__name__}: {error}", self._secrets)
        if isinstance(error, self._litellm.Timeout):
            return Fault("timeout", f"no reply within {self.options.timeout:g} s")
        if isinstance(error, self._litellm.ContextWindowExceededError):
            return Reply(stop="overflow", error=said[:500])
        if isinstance(error, self._litellm.ContentPolicyViolationError):
            return Reply(stop="blocked", error=said[:500])
        headers = getattr(error, "litellm_response_headers", None) or {}
        return read_error(count(getattr(error, "status_code", None)) or 500, headers, said)
