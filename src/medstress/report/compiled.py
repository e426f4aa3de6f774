"""Compiled templates, kept between runs: compiling costs more than a small audit's statistics.

They hold no case text. Jinja keeps them in a temporary folder that only this user can open.
"""

import zlib
from contextlib import suppress
from importlib.resources import files

import jinja2
from jinja2.bccache import Bucket, BytecodeCache, FileSystemBytecodeCache


class _Optional(FileSystemBytecodeCache):
    """A damaged entry or a full disk only means compiling again."""

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception:
            bucket.reset()

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def compiled_templates() -> BytecodeCache | None:
    """None where no private folder can be had."""
    try:
        # Jinja notices a changed template, but not a change in itself or in how we set it up.
        setup = zlib.crc32(files("medstress.report").joinpath("html.py").read_bytes())
        return _Optional(pattern=f"medstress-{jinja2.__version__}-{setup:08x}-%s")
    except (OSError, RuntimeError):
        return None
