"""The suite's wording file."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads((files("medstress.probes.perturb") / "wording.toml").read_text("utf-8"))
