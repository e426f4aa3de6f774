from functools import cache

import pytest

from tests.report.audits import AUDITS


@pytest.fixture(scope="session")
def audit_of(tmp_path_factory):
    """The folder of the audit of that name, which is made once. Leave it as it is."""

    @cache
    def made(name):
        out = tmp_path_factory.mktemp(name) / "out"
        AUDITS[name](out)
        return out

    return made
