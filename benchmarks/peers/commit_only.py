"""A FastAPI route that parses a sitting and commits it, on OGIVE_DATABASE_URL or else SQLite."""

import asyncio
import os
import sqlite3
from contextlib import asynccontextmanager

import psycopg
from fastapi import FastAPI

from benchmarks.peers.parse_only import Request

CONNECTIONS = 16  # to PostgreSQL, which then groups their commits itself
TABLE = "CREATE TABLE IF NOT EXISTS peer_sittings (id TEXT PRIMARY KEY, body TEXT)"


async def on_sqlite():
    connection = sqlite3.connect("peer.sqlite", isolation_level=None)
    for statement in ("PRAGMA journal_mode=WAL", "PRAGMA synchronous=FULL", TABLE):
        connection.execute(statement)

    async def commit(*row):
        connection.execute("INSERT INTO peer_sittings VALUES (?, ?)", row)

    return commit


async def on_postgres(url):
    idle = asyncio.Queue()
    for _ in range(CONNECTIONS):
        idle.put_nowait(connection := await psycopg.AsyncConnection.connect(url, autocommit=True))
    await connection.execute(TABLE)

    async def commit(*row):
        connection = await idle.get()
        try:
            await connection.execute("INSERT INTO peer_sittings VALUES (%s, %s)", row)
        finally:
            idle.put_nowait(connection)

    return commit


@asynccontextmanager
async def lifespan(app):
    url = os.environ["OGIVE_DATABASE_URL"].replace("+psycopg", "")
    app.state.commit = await (on_postgres(url) if url else on_sqlite())
    yield


app = FastAPI(lifespan=lifespan)


@app.put("/records/{record_id}", status_code=201)
async def submit(record_id: str, request: Request) -> str:
    await app.state.commit(record_id, request.model_dump_json())
    return record_id
