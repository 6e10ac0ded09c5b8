import pytest

import nidsline
from server.servers import HOSTILE, serving, two_infected_hosts
from support import fitted, simulated


@pytest.fixture(scope="package")
def traffic(tmp_path_factory):
    """NSL-KDD, with a model of it two folders up."""
    path = simulated(tmp_path_factory.mktemp("serve") / "raw", rows=2000)
    for label, hostile in HOSTILE.items():
        path.write_text(path.read_text().replace(label, hostile))
    fitted(path.parents[1])
    return path


@pytest.fixture(scope="package")
def url(traffic):
    """With that model."""
    model = nidsline.load(traffic.parents[1] / "model")
    with serving(lambda: model, upload_mb=1) as url:
        yield url


@pytest.fixture(scope="package")
def plain():
    """With no model and no project."""
    with serving() as url:
        yield url


@pytest.fixture(scope="package")
def log(tmp_path_factory):
    return two_infected_hosts(tmp_path_factory.mktemp("log") / "conn.log")
