"""Downloads from the Hugging Face hub. What is cached is used without touching the network."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from medstress.errors import InputError, MedstressError, ModelError

_PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")


def parts_of(name: str) -> list[str]:
    """Large models are split over files named like `x-00001-of-00003.gguf`."""
    if not (match := _PART.search(name)):
        return [name]
    stem, count = name[: match.start()], match[2]
    return [f"{stem}-{part:05}-of-{count}.gguf" for part in range(1, int(count) + 1)]


def fetch(
    repository: str,
    names: Sequence[str],
    revision: str | None,
    size: int,
    *,
    offline: bool,
    quiet: bool,
) -> list[Path]:
    """The hub's client locks, checks and renames each file, so an interruption leaves no damage."""
    if cached := _cached(repository, names, revision):
        return cached
    _require_network(repository, offline)
    client = _client()
    amount = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
    print(f"Downloading {repository} ({amount}) from the Hugging Face hub, once.", file=sys.stderr)
    if quiet:
        client.utils.disable_progress_bars()
    with _explained(repository):
        return [Path(client.hf_hub_download(repository, name, revision=revision)) for name in names]


def fetch_gguf(repository: str, wanted: str, *, offline: bool, quiet: bool) -> Path:
    known = _matching(_cached_names(repository), wanted)
    if len(known) == 1 and (cached := _cached(repository, parts_of(known[0]), None)):
        return cached[0]
    _require_network(repository, offline)
    with _explained(repository):
        listing = _client().model_info(repository, files_metadata=True).siblings
    sizes = {file.rfilename: file.size or 0 for file in listing}
    found = _matching(sizes, wanted)
    if len(found) != 1:
        choices = ", ".join(found or _matching(sizes, ""))
        raise InputError(
            f"Name one GGUF file of {repository}, as local:{repository}/FILE. It has: {choices}."
            if choices
            else f"{repository} holds no GGUF file. Name a GGUF build of it, or serve it with vLLM."
        )
    parts = parts_of(found[0])
    size = sum(sizes.get(part, 0) for part in parts)
    return fetch(repository, parts, None, size, offline=offline, quiet=quiet)[0]


def _matching(names: Iterable[str], wanted: str) -> list[str]:
    models = {parts_of(n)[0] for n in names if n.endswith(".gguf") and "mmproj" not in n.lower()}
    if wanted.endswith(".gguf"):
        return sorted(models & {parts_of(wanted)[0]})
    quant = re.compile(rf"(?:^|[-._/]){re.escape(wanted)}(?:-\d+-of-\d+)?\.gguf$", re.I)
    return sorted(name for name in models if not wanted or quant.search(name))


def _client() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub.constants
    import huggingface_hub.utils

    return huggingface_hub


def _cached(repository: str, names: Sequence[str], revision: str | None) -> list[Path]:
    with _explained(repository):
        paths = [_client().try_to_load_from_cache(repository, n, revision=revision) for n in names]
    return [Path(path) for path in paths] if all(isinstance(p, str) for p in paths) else []


def _cached_names(repository: str) -> list[str]:
    folder = Path(_client().constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    return [
        file.relative_to(snapshot).as_posix()
        for snapshot in folder.glob("snapshots/*")
        for file in snapshot.rglob("*.gguf")
    ]


def _require_network(repository: str, offline: bool) -> None:
    if offline or _client().constants.HF_HUB_OFFLINE:
        raise InputError(
            f"{repository} is not cached, and this run is offline. Run once with a network, or "
            "copy a GGUF file here and name it as local:PATH."
        )


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except MedstressError:
        raise
    except Exception as error:  # The client's errors have no one base across its versions.
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise ModelError(
            f"Cannot download {repository}: {cause} Check the name and the network; a gated model "
            "needs HF_TOKEN."
        ) from error
