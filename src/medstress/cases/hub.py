"""Benchmarks by short name or `hf://` address, through huggingface_hub and its cache."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from medstress.errors import InputError
from medstress.files.headers import listed

_MMLU_SUBJECTS = (
    *("anatomy", "clinical_knowledge", "college_biology", "college_medicine"),
    *("medical_genetics", "professional_medicine"),
)
#: A repository, and how the paths of the files to read begin.
SHORT_NAMES: dict[str, tuple[str, tuple[str, ...]]] = {
    "medqa": ("GBaker/MedQA-USMLE-4-options", ("phrases_no_exclude_test",)),
    # The test split's answers are not published.
    "medmcqa": ("openlifescienceai/medmcqa", ("data/validation",)),
    "pubmedqa": ("qiaojin/PubMedQA", ("pqa_labeled/",)),
    "mmlu": ("cais/mmlu", tuple(f"{subject}/test" for subject in _MMLU_SUBJECTS)),
    "medperturb": ("abinitha/MedPerturb", ("",)),
}
_ADDRESS = re.compile(r"hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/convert/\w+|[^/]+))?(?:/(.*))?")
_TABLE = re.compile(r"\.(?:parquet|jsonl?|ndjson|[ct]sv|xlsx)(?:\.gz)?$")
_NOT_DATA = re.compile(r"dataset_info|demographics|(?:^|/)\.")
_SHARD = re.compile(r"-\d{5}-of-\d{5}.*")


def is_hub_source(source: str) -> bool:
    """A file of the same name wins over a short name."""
    return source.startswith("hf:/") or (
        source.lower() in SHORT_NAMES and not Path(source).is_file()
    )


def download(source: str, *, offline: bool) -> list[Path]:
    """The files of one split. Only those are fetched; offline, only the cache is read."""
    repo, revision, starts = _parse(source)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        files, cached = _listing(repo, revision, offline)
        chosen = [file for start in starts for file in _one_split(files, start, source, repo)]
        return [
            Path(
                hf_hub_download(
                    repo, file, repo_type="dataset", revision=revision, local_files_only=cached
                )
            )
            for file in chosen
        ]
    except InputError:
        raise
    # The hub's errors derive from whichever HTTP library its release uses.
    except Exception as error:
        said = str(error).strip().partition("\n")[0] or type(error).__name__
        cause = "it is not in the cache, and --offline forbids downloads" if offline else said
        raise InputError(
            f"{source} cannot be fetched from Hugging Face: {cause}. Check "
            "the name and any HF_TOKEN, or download the file and give its path."
        ) from None


def _parse(source: str) -> tuple[str, str | None, Sequence[str]]:
    if source.lower() in SHORT_NAMES:
        repo, starts = SHORT_NAMES[source.lower()]
        return repo, None, starts
    # `Path` folds the two slashes into one.
    address = _ADDRESS.fullmatch(re.sub(r"^hf:/+", "hf://", source))
    if address is None:
        raise InputError(f"{source}: write it as hf://datasets/OWNER/NAME[@REVISION][/PATH].")
    return address[1], address[2] and unquote(address[2]), [(address[3] or "").partition("*")[0]]


def _listing(repo: str, revision: str | None, offline: bool) -> tuple[list[str], bool]:
    """The repository's files, or those in the cache when the hub is out of reach."""
    from huggingface_hub import HfApi

    if not offline:
        try:
            return HfApi().list_repo_files(repo, repo_type="dataset", revision=revision), False
        except Exception:
            if not _cached(repo, revision):
                raise
    if not (files := _cached(repo, revision)):
        raise FileNotFoundError(repo)
    return files, True


def _cached(repo: str, revision: str | None) -> list[str]:
    from huggingface_hub import constants

    folder = Path(constants.HF_HUB_CACHE) / f"datasets--{repo.replace('/', '--')}"
    ref = folder / "refs" / (revision or "main")
    snapshot = folder / "snapshots" / (ref.read_text() if ref.is_file() else revision or "main")
    return [file.relative_to(snapshot).as_posix() for file in snapshot.rglob("*") if file.is_file()]


def _one_split(files: Sequence[str], start: str, source: str, repo: str) -> list[str]:
    if start in files:
        return [start]
    splits: dict[str, list[str]] = {}
    for file in sorted(files):
        if file.startswith(start) and _TABLE.search(file) and not _NOT_DATA.search(file):
            splits.setdefault(_SHARD.sub("", file), []).append(file)
    tests = [split for split in splits if re.search(r"(?<![a-z])test(?![a-z])", split)]
    chosen = tests or list(splits)
    if len(chosen) != 1:
        raise InputError(
            f"{source} holds {'several tables' if chosen else 'no such table'}. Name one as "
            f"hf://datasets/{repo}/PATH, from {listed(chosen or sorted(files))}."
        )
    return splits[chosen[0]]
