import pytest

from medstress.audit.tabular import audit_tabular
from tests.tabular.cohorts import ROLES


@pytest.fixture
def audit(tmp_path):
    def run(table, out="out", **settings):
        roles = ROLES | ({"score": None} if "model" in settings else {})
        return audit_tabular(table, out=tmp_path / out, **(roles | settings))

    return run
