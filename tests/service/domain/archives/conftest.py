import pytest

from ogive.service.kit import leases
from tests.support import archives
from tests.support.archives import in_this_process  # noqa: F401


@pytest.fixture(autouse=True)
def _no_helper_process(in_this_process):  # noqa: F811
    pass


@pytest.fixture(scope="session")
def original(app, sqlite, tmp_path_factory):
    """The full bank's archives, and the ids that `fill` gave. The bank itself is gone."""
    with pytest.MonkeyPatch.context() as patch, sqlite.fresh() as url:
        patch.setattr(leases, "LEASE_SECONDS", 0)
        with archives.another_server(app, url, tmp_path_factory.mktemp("original")) as api:
            ids = archives.fill(api)
            return ids | {"zip": archives.download(api), "exam": archives.download(api, records=0)}
