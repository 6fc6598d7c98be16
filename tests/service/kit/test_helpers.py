import asyncio
import os
import signal

import pytest

from ogive.service.kit.errors import Invalid, Unavailable
from ogive.service.kit.helpers import HEAVY, Helpers
from ogive.service.kit.turns import Asker, asker
from tests.support.waiting import wait_for_release


def test_a_helper_that_dies_or_is_abandoned_costs_no_other_request(tmp_path):
    async def scenario():
        helpers = Helpers(None, str)
        leaving = asyncio.Event()

        async def ask(line, name, leaves=None):
            asker.set(Asker(line, leaves or asyncio.Event().wait))
            return await helpers.run(HEAVY, wait_for_release, tmp_path / name)

        async def pid_of(name):
            while not (found := list(tmp_path.glob(f"{name}.*"))):
                await asyncio.sleep(0.02)
            return int(found[0].suffix[1:])

        dying, abandoned, third, other = (
            asyncio.create_task(ask(*asked))
            for asked in [
                ("one", "dying"),
                ("one", "abandoned", leaving.wait),
                ("one", "third"),
                ("two", "other"),
            ]
        )
        pids = {name: await pid_of(name) for name in ("dying", "abandoned", "other")}
        assert not list(tmp_path.glob("third.*"))  # the last helper was kept for another line
        third.cancel()
        os.kill(pids["dying"], signal.SIGKILL)
        with pytest.raises(Unavailable):
            await dying
        leaving.set()
        with pytest.raises(Invalid):
            await abandoned
        with pytest.raises(ProcessLookupError):
            os.kill(pids["abandoned"], 0)
        (tmp_path / "other").touch()
        assert await other == pids["other"]
        helpers.close()

    asyncio.run(asyncio.wait_for(scenario(), 120))
