import pytest

from medstress.models import retry
from medstress.models.served.providers import PROVIDERS


@pytest.fixture(autouse=True)
def short_waits_and_no_real_keys(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.0005)
    for provider in PROVIDERS.values():
        for variable in (*provider.url_variables, *provider.key_variables):
            monkeypatch.delenv(variable, raising=False)
    for variable in ("MEDSTRESS_KEYS", "MEDSTRESS_CONTEXT", "OPENAI_API_VERSION"):
        monkeypatch.delenv(variable, raising=False)
