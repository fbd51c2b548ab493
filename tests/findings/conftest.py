import pytest


@pytest.fixture(params=["itself", "a baseline"])
def against(request):
    """Gives the table back where it is to be the baseline, and otherwise None."""
    return lambda table: table if request.param == "a baseline" else None
