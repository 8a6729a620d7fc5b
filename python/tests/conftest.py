from collections import Counter

import pytest

import voxkern
from support import open_backend


def as_default(context):
    voxkern.set_default_context(context)
    yield context
    voxkern.set_default_context(None)


@pytest.fixture(scope="module", params=["opencl", "cuda"])
def context(request):
    """Each backend in turn, as the default context."""
    yield from as_default(open_backend(request.param))


@pytest.fixture(scope="module")
def cuda():
    yield from as_default(open_backend("cuda"))


def pytest_terminal_summary(terminalreporter):
    """One line for each reason to skip, where pytest would give one for each test."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.items():
        terminalreporter.write_line(f"{reason} ({count} tests)")
