"""What the NAME of a `local:` spec means: a GGUF file, a file on the hub, or a SmolLM2 model."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medstress.errors import InputError, ModelError
from medstress.models.embedded import hub

#: Size to (revision, bytes of the weights).
SMOLLM2 = {
    "135M": ("12fd25f77366fa6b3b4b768ec3050bf629380bac", 269_060_552),
    "360M": ("a10cc1512eabd3dde888204e902eca88bddb4951", 723_674_912),
    "1.7B": ("31b70e2e869a7173562077fd711b654946d38674", 3_422_777_952),
}
QUANTS = ("F16", "Q8_0", "Q4_0")

_SMOLLM2_NAME = re.compile(
    r"(?:HuggingFaceTB/)?SmolLM2-([\d.]+[MB])(?:-Instruct)?(?::(\w+))?", re.I
)
_HUB_NAME = re.compile(r"(?:hf\.co/)?(\w[\w.-]*/\w[\w.-]*)(?:[:/]([\w./-]+))?")


def cache_folder() -> Path:
    if chosen := os.environ.get("MEDSTRESS_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "medstress"


@dataclass(frozen=True, slots=True)
class LocalFile:
    path: Path

    def identity(self) -> str:
        return f"sha256:{fingerprint(self.path)}"

    def fetch(self, *, offline: bool, quiet: bool) -> Path:
        return self.path


@dataclass(frozen=True, slots=True)
class HubFile:
    repository: str
    #: A file's path in the repository, a quantisation such as Q4_K_M, or empty.
    wanted: str

    def identity(self) -> str:
        return f"{self.repository}:{self.wanted}"

    def fetch(self, *, offline: bool, quiet: bool) -> Path:
        return hub.fetch_gguf(self.repository, self.wanted, offline=offline, quiet=quiet)


@dataclass(frozen=True, slots=True)
class SmolLM2:
    size: str
    quant: str

    def identity(self) -> str:
        return f"SmolLM2-{self.size}-Instruct-{self.quant}-{SMOLLM2[self.size][0][:12]}"

    def fetch(self, *, offline: bool, quiet: bool) -> Path:
        target = cache_folder() / "models" / f"{self.identity()}.gguf"
        if target.is_file():
            return target
        from filelock import FileLock

        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(target.with_suffix(".lock")):
                if not target.is_file():
                    self._make(target, offline=offline, quiet=quiet)
        except OSError as error:
            raise ModelError(
                f"Cannot write {target}: {error}. Free some space, or set MEDSTRESS_CACHE."
            ) from error
        return target

    def _make(self, target: Path, *, offline: bool, quiet: bool) -> None:
        from medstress.models.embedded.convert import SOURCE_FILES, convert

        repository = f"HuggingFaceTB/SmolLM2-{self.size}-Instruct"
        revision, size = SMOLLM2[self.size]
        files = hub.fetch(repository, SOURCE_FILES, revision, size, offline=offline, quiet=quiet)
        partial = target.with_suffix(".partial")
        report = _progress(f"Converting {repository} to {self.quant}", quiet)
        try:
            convert(files[0].parent, partial, self.quant, report)
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        except (ValueError, KeyError) as error:
            raise ModelError(
                f"The download in {files[0].parent} is damaged ({error}). Delete it and run again."
            ) from error
        finally:
            partial.unlink(missing_ok=True)


Weights = LocalFile | HubFile | SmolLM2


def find_weights(name: str) -> Weights:
    path = Path(name).expanduser()
    if os.path.isfile(path):
        return LocalFile(path.absolute())
    if match := _SMOLLM2_NAME.fullmatch(name):
        size, quant = match[1].upper(), (match[2] or "Q4_0").upper()
        if size not in SMOLLM2 or quant not in QUANTS:
            raise InputError(
                f"local:{name}: SmolLM2 comes in the sizes {', '.join(SMOLLM2)}, "
                f"each as {', '.join(QUANTS)}."
            )
        return SmolLM2(size, quant)
    # A mistyped path must not be sent to the hub as a repository's name.
    match = _HUB_NAME.fullmatch(name)
    if match and not match[1].lower().endswith(".gguf") and not os.path.isdir(path.parts[0]):
        return HubFile(match[1], match[2] or "")
    raise InputError(
        f"local:{name}: no such file. Give the path of a GGUF file, a file on the Hugging Face hub "
        "as OWNER/REPOSITORY/FILE.gguf, or a name such as SmolLM2-360M-Instruct:Q4_0."
    )


def fingerprint(path: Path) -> str:
    """A hash of the content, read once for each state of the file since it may be gigabytes."""
    try:
        parts = [path.with_name(name) for name in hub.parts_of(path.name)]
        state = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, parts)]
        note = cache_folder() / "hashes" / hashlib.sha256(f"{path}{state}".encode()).hexdigest()
        with suppress(OSError):
            if len(known := note.read_text()) == 64:
                return known
        digest = hashlib.sha256()
        for part in parts:
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    except OSError as error:
        raise InputError(f"Cannot read the model file: {error}") from error
    # A small file can change twice within one tick of the file system's clock.
    if state[0][1] > 2**24:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(digest.hexdigest())
    return digest.hexdigest()


def _progress(label: str, quiet: bool) -> Callable[[int, int], None]:
    def report(done: int, total: int) -> None:
        if quiet:
            return
        if sys.stderr.isatty():
            end = "\n" if done == total else ""
            print(f"\r{label}: {done / total:.0%}", end=end, file=sys.stderr, flush=True)
        elif done == 1 or done * 4 // total > (done - 1) * 4 // total:
            print(f"{label}: {done / total:.0%}", file=sys.stderr)

    return report
