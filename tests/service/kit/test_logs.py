import asyncio
import io
import sys

from ogive.service.kit import logs


def test_a_failed_write_loses_only_its_own_lines(monkeypatch):
    class Full(io.StringIO):
        def write(self, _):
            raise OSError("No space left on device")

    async def log_to(*streams):
        log = logs.RequestLog()
        for stream in streams:
            monkeypatch.setattr(sys, "stderr", stream)
            for _ in range(logs.FLUSH_LINES):
                log.add({})

    asyncio.run(log_to(Full(), mended := io.StringIO()))
    assert mended.getvalue().count("\n") == logs.FLUSH_LINES
