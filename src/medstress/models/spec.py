"""From `PROVIDER:NAME[@URL]` to a model."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from medstress.errors import InputError
from medstress.models import stand_in
from medstress.models.chat import Model, ModelOptions
from medstress.models.function import FunctionModel, qualified_name
from medstress.models.served.address import public_url

if TYPE_CHECKING:
    from medstress.models.embedded.model import EmbeddedModel

DEFAULT_MODEL = "local:SmolLM2-1.7B-Instruct:Q4_0"

#: Each entry point is a function of (name, URL or None, ModelOptions) that returns a Model.
ENTRY_POINTS = "medstress.providers"

_ALIASES = {
    "llama.cpp": "llamacpp",
    "llama-cpp": "llamacpp",
    "llama_cpp": "llamacpp",
    "lm-studio": "lmstudio",
    "lm_studio": "lmstudio",
    "google": "gemini",
    "azure-openai": "azure",
}
# A name may hold an @ too, as in Vertex's `claude-sonnet-4@20250514`.
_URL = re.compile(r"@(?=[A-Za-z]{1,20}://)")
# After an @, anything but a version or one of LM Studio's quantisations is taken for a host.
_BARE_HOST = re.compile(r"[^/]@(?!(?:\d+|latest|default|i?q\d\w*|b?f16|\d+bit)$)", re.I)


def make_model(spec: str | Callable[..., Any], options: ModelOptions) -> Model:
    """Opens nothing and loads nothing: `Model.start` does."""
    if options.concurrency is not None and options.concurrency < 1:
        raise InputError(f"--concurrency must be 1 or more, not {options.concurrency}.")
    if not isinstance(spec, str):
        if not callable(spec):
            raise InputError(f"A model is a spec or a function, not a {type(spec).__name__}.")
        return _placed(FunctionModel(spec, options), options)
    if spec == stand_in.SPEC:
        return stand_in.StandIn(options)
    provider, name, url = parse_spec(spec)
    if provider in ("local", "python", "rest") and url:
        raise InputError(f"{public_spec(spec)}: a {provider}: model takes no URL.")
    if provider == "python":
        return _placed(FunctionModel(name, options), options)
    if provider == "local":
        from medstress.models.embedded.model import EmbeddedModel

        return _placed(EmbeddedModel(name, options), options)
    if provider == "rest":
        if "://" in name:
            raise InputError("rest: takes the name of a file, which holds the URL: rest:api.toml.")
        from medstress.models.rest.model import RestModel

        return RestModel(name, options)
    # Read as part of the name, an address would send the cases to the provider's cloud.
    if url is None and _BARE_HOST.search(name):
        raise InputError(
            "The URL after @ must start with http:// or https://, as in "
            f"{provider}:{name.partition('@')[0]}@http://127.0.0.1:8000/v1."
        )
    if provider == "litellm":
        from medstress.models.served.through_litellm import LiteLLMModel

        return LiteLLMModel(name, url, options)
    from medstress.models.served.providers import PROVIDERS, served_model

    if provider not in PROVIDERS:
        return _from_plug_in(
            provider, name, url, options, ["local", "python", *PROVIDERS, "litellm", "rest"]
        )
    return served_model(provider, name, url, options)


def parse_spec(spec: str) -> tuple[str, str, str | None]:
    """Provider, name and URL. Replicas' URLs stay joined by their commas."""
    head, *url = _URL.split(spec.strip(), maxsplit=1)
    provider, _, name = head.partition(":")
    if not provider or not name.strip() or name.startswith("//"):
        raise InputError(
            f"Cannot read the model {public_spec(spec)!r}. Write PROVIDER:NAME[@URL], such as "
            "openai:gpt-4o, openai:med@http://127.0.0.1:8000/v1, ollama:llama3.1, "
            "rest:product.toml, local:model.gguf or python:package.module:function."
        )
    provider = provider.lower()
    return _ALIASES.get(provider, provider), name.strip(), url[0] if url else None


def public_spec(spec: str | Callable[..., Any]) -> str:
    """The spec as it may be stored or shown: without a URL's user, password or key."""
    if not isinstance(spec, str):
        return f"python:{qualified_name(spec)}"
    head, *urls = _URL.split(spec.strip(), maxsplit=1)
    if not urls:
        if "://" in head:
            return public_url(head)
        before, _, rest = head.partition("@")
        return f"{before}@{public_url(rest)}" if "@" in rest and ":" in rest else head
    return f"{head}@{','.join(map(public_url, re.split(r',[ ]*(?=https?://)', urls[0])))}"


def _placed(model: "FunctionModel | EmbeddedModel", options: ModelOptions) -> Model:
    if not options.cluster:
        return model
    from medstress.models.on_cluster import ClusterModel

    return ClusterModel(model, options)


def _from_plug_in(
    provider: str, name: str, url: str | None, options: ModelOptions, built_in: list[str]
) -> Model:
    from importlib.metadata import entry_points

    installed = {point.name.lower(): point for point in entry_points(group=ENTRY_POINTS)}
    if provider not in installed:
        known = ", ".join([*built_in, *installed])
        raise InputError(f"There is no model provider {provider!r}. Choose from: {known}.")
    try:
        factory = installed[provider].load()
    except Exception as error:
        raise InputError(f"The plug-in for {provider}: models fails to load: {error}") from error
    model: Model = factory(name, url, options)
    return model
