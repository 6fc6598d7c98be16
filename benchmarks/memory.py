"""How far the worst requests of a `score` key take an API process above its resting size.

python -m benchmarks.memory [WORDS OF A REQUEST'S NAME]
"""

import gzip
import json
import sys

from benchmarks.live import descendants, megabytes, served
from benchmarks.timing import row, table, verdict

MIB = 2**20
LIMIT = 200  # MB above an API process's resting size
EVERYTHING = "include=items,domains,luck,person_fit"


def add_bank(server, bank_id, count, options=0):
    """With `options`, of DOMC items."""
    names = [f"q{n}" for n in range(count)]
    shape = {"domc": {"keys": 1, "options": options}} if options else {}
    server.create_bank([{"id": name, **shape} for name in names], bank_id)
    curves = [
        {"item_id": name, "a": 1.2, "b": n % 40 / 10 - 2} | ({"scheduled_options": k} if k else {})
        for n, name in enumerate(names)
        for k in (range(1, options + 1) if options else [0])
    ]
    version = {"model": "2pl", "population": {"mean": 0, "sd": 1}, "curves": curves}
    server.post(f"/v1/banks/{bank_id}/versions", version)


def wide(items, rows):
    header = ",".join(f"q{n}" for n in range(items))
    return (header + ("\n" + ",".join("10"[n % 2] for n in range(items))) * rows).encode()


def fields(count):
    return b"{" + b",".join([b'"":0'] * count) + b"}"


def most_faults():
    """As many as the limits on a sitting's bytes and fields let in."""
    zeros = json.dumps([0] * 20)
    responses = ",".join([f'{{"schedule":{zeros},"answers":{zeros}}}'] * 2000).encode()
    return b'{"responses":[%b],"attributes":%b}' % (responses, fields(28_000))


def sitting(items, **fields):
    responses = [{"item_id": f"q{n}", "correct": n % 2, **fields} for n in range(items)]
    return json.dumps({"responses": responses}).encode()


def requests():
    yield "/score, 8 MiB of unknown fields", "POST", "small/score", fields(8 * MIB // 5)
    yield "PUT, with the most faults that fit", "PUT", "small/records/r", most_faults()
    in_a_list = b'{"records":[{"attributes":%b}]}' % fields(52_000)
    yield "A batch, 256 KiB of faults", "POST", "small/score/batch", in_a_list
    yield "A batch, 256 KiB of one-item records", "POST", "small/score/batch", wide(1, 130_000)
    explained = f"small/score/batch?{EVERYTHING}"
    yield "A batch, 50 KiB of them, explained", "POST", explained, wide(1, 26_000)
    yield "An upload, 256 KiB of them", "POST", "small/records", wide(1, 130_000)
    yield (
        "A batch of 200,000 × 10, with items",
        "POST",
        "small/score/batch?include=items",
        wide(10, 200_000),
    )
    yield "A gzip of 49 million rows", "POST", "small/records", gzip.compress(wide(1, 49_000_000))
    short, long = (sitting(items, scheduled_options=2) for items in (60, 2000))
    yield "The first /score on 10,000 DOMC items", "POST", "large/score", short
    yield "There, 2,000 responses, explained", "POST", f"large/score?{EVERYTHING}", long
    yield "There, by summed_eap", "POST", "large/score?method=summed_eap", long
    yield "There, /schedules with {}", "POST", "large/schedules", b"{}"
    form = json.dumps({"items": [f"q{n}" for n in range(2000)]}).encode()
    yield "There, /schedules for 2,000", "POST", "large/schedules", form


def measure(server):
    deployment = server.deployment
    add_bank(server, "small", 59)
    add_bank(server, "large", 10_000, options=4)
    key = {"Authorization": f"Bearer {server.create_key('score')}"}
    table("Memory", "Request", "Reply", "API process", "Its helper", f"≤ {LIMIT} MB")
    for name, method, path, body in requests():
        if not all(word in name for word in sys.argv[1:]):
            continue
        server.stop()
        server = deployment.serve("--no-worker")
        server.post("/v1/banks/small/score", content=sitting(59))
        api = server.process.pid
        resting = megabytes(api, "VmRSS")
        with server.client.stream(method, f"/v1/banks/{path}", content=body, headers=key) as reply:
            for _ in reply.iter_raw():
                pass
        rise, helper = (
            megabytes(api) - resting,
            max(map(megabytes, descendants(api)[1:]), default=0),
        )
        cells = str(reply.status_code), f"+{rise:,.0f} MB", f"{helper:,.0f} MB" if helper else ""
        row(name, *cells, verdict(rise <= LIMIT))


if __name__ == "__main__":
    with served() as server:
        measure(server)
