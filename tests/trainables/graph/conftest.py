import pytest

from trainables.graph.graph import Graph


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path / "graph.db", author="ana", create=True) as opened:
        yield opened
