import pytest


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is most of a report's time. For tests that read none."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
