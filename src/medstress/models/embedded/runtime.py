"""Runs llama.cpp in a child process, which keeps its logs, signals and crashes apart."""

import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from medstress.errors import InputError, ModelError
from medstress.models.window import number_from_environment, wanted_window

#: How long an OpenMP thread spins before it sleeps. With the default of 300,000, a thread whose
#: partner has lost its core burns a whole time slice at each of a token's hundreds of barriers.
SPIN_COUNT = "300"
_PROMPT_CACHE_MIB = 2048
_HEADER_BYTES = 2**20


class Runtime:
    def __init__(self, path: Path, slots: int, threads: int) -> None:
        self.key = secrets.token_urlsafe(32)
        self.window = wanted_window(trained_window(path))
        self._path = path
        settings = {
            "model.path": str(path),
            "api_keys": [self.key],
            "ui": False,
            "endpoint_slots": False,
            "offline": True,
            "verbosity": 1,
            "warmup": False,
            "n_ctx": self.window,
            "n_parallel": slots,
            "kv_unified": True,
            "cache_ram_mib": _PROMPT_CACHE_MIB,
            "n_threads_http": slots + 2,
            "cpuparams.n_threads": threads,
            "cpuparams_batch.n_threads": threads,
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("server.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={"GOMP_SPINCOUNT": SPIN_COUNT, **os.environ},
            start_new_session=True,
        )
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `wait_until_ready` will say why it ended.
            self._process.stdin.write(json.dumps(settings).encode() + b"\n")
            self._process.stdin.flush()

    def wait_until_ready(self) -> str:
        """Blocks while the model loads, and returns the server's URL."""
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith(b"listening "):
                    return line.split()[1].decode()
        self._process.wait()
        raise ModelError(f"llama.cpp cannot load {self._path}: {self.last_words()}")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def last_words(self) -> str:
        self._log.seek(0)
        lines = self._log.read()[-4000:].decode(errors="replace").splitlines()
        errors = [line for line in lines if "error" in line.lower()] or lines[-1:]
        if not errors:
            return f"it ended with status {self._process.returncode}, perhaps for lack of memory."
        return "".join(filter(str.isprintable, errors[0]))[:400]

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()
        if self._process.stdin:
            with suppress(BrokenPipeError):
                self._process.stdin.close()


def trained_window(path: Path) -> int | None:
    """From the file's header. `gguf.GGUFReader` would take seconds to parse the vocabulary."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not header.startswith(b"GGUF"):
        raise InputError(f"{path} is not a GGUF file. Its download may have been cut short.")
    _, found, rest = header.partition(
        b".context_length\x04\x00\x00\x00"
    )  # A uint32's key and type.
    return int.from_bytes(rest[:4], "little") if found else None


def thread_count(sharers: int = 1) -> int:
    return number_from_environment("MEDSTRESS_THREADS") or max(1, usable_cores() // sharers)


def usable_cores() -> int:
    """Physical cores that this process may use, within a container's quota."""
    if sys.platform != "linux":
        return max(1, (os.cpu_count() or 2) // 2)
    allowed = os.sched_getaffinity(0)
    cores = len(allowed)
    with suppress(OSError):
        siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
        cores = len({Path(siblings.format(cpu)).read_text() for cpu in allowed})
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
