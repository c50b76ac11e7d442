import pytest


@pytest.fixture(autouse=True, scope="module")
def cache(tmp_path_factory):
    """Tests neither use nor fill the cache of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOMOREBI_CACHE", str(tmp_path_factory.getbasetemp() / "cpp-cache"))
        yield
