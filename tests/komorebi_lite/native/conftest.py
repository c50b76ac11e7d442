import pytest

from komorebi_lite.native import building
from komorebi_lite.numerics import machine_code


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    """`make test` has compiled it already."""
    monkeypatch.delenv("KOMOREBI_INTERPRETED", raising=False)
    building.build()
    machine_code.library.cache_clear()
