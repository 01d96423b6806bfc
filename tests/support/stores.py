import pytest

EACH_STORE = ["sqlite", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("redis", "postgres"))]
"""For tests of a whole gateway. The quick run leaves the servers to the tests of the store's contract."""
