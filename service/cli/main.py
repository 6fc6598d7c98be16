"""The `ogive` command. Each command imports what it needs, so that --help is quick."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from ogive.service.kit.processes import defer_garbage_collection

if TYPE_CHECKING:
    from ogive.service.domain.services import Services
    from ogive.service.kit.database import Database
    from ogive.service.settings import Settings

app = typer.Typer(
    help="Calibrate item response models and score examinees.",
    epilog="Settings come from OGIVE_* environment variables. With none, ogive keeps an SQLite "
    "database and its admin key in ./ogive-data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"ogive {version('ogive')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the release.")
    ] = False,
) -> None:
    pass


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="How many API processes to run.")] = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Calibrate a simulated DOMC bank, and show how to score.")
    ] = False,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="Leave jobs to `ogive worker` processes.")
    ] = False,
) -> None:
    """Serve the API, with a worker for its jobs."""
    defer_garbage_collection()
    from ogive.service.cli import server

    if demo and no_worker:
        _stop("The demo runs a calibration, which needs the worker. Leave out --no-worker.")
    if demo:  # so that the example in /docs works. The name is reserved for examples.
        os.environ.setdefault("OGIVE_WEBHOOK_HOSTS", "hooks.example.com")
    settings, database = _open()
    try:
        server.run(settings, host, port, workers, demo=demo, with_worker=not no_worker)
    except server.CannotStart as error:
        _stop(str(error))
    finally:
        database.fold_in_log()


@app.command()
def worker() -> None:
    """Run jobs and deliver webhooks. Any number of workers can share a database."""
    from ogive.service.worker.worker import Worker

    Worker(_open()[0]).run()


@app.command()
def migrate() -> None:
    """Bring the database to this release's format."""
    with _working("Migrating"):
        _open(migrating=True)
    typer.echo("The database is up to date.")


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="The new file to write.")]) -> None:
    """Copy the SQLite database consistently, even while it is being served."""
    from ogive.service.cli import backup
    from ogive.service.kit.database import Database

    source = _settings().database
    with _stopping_at(backup.CannotBackUp, OSError), _working("Copying the database"):
        backup.copy(Database(source), file)
    typer.echo(
        f"Saved {file}, a copy of {source.database}. To restore it, stop ogive, delete that file "
        "and any -wal and -shm files beside it, and copy the backup there."
    )


@app.command()
def archive(
    bank: Annotated[str, typer.Argument(help="The bank's id.")],
    file: Annotated[Path, typer.Argument(help="The new zip to write.")],
    no_records: Annotated[
        bool, typer.Option("--no-records", help="Leave out all that concerns examinees.")
    ] = False,
) -> None:
    """Save one bank as a zip, which restores on any server and either database."""
    from ogive.service.cli import backup
    from ogive.service.domain.access.keys import COMMAND_LINE
    from ogive.service.domain.archives.actions import archive_bank
    from ogive.service.kit.errors import Problem

    parts = archive_bank(_services(), COMMAND_LINE, bank, not no_records)
    with (
        _stopping_at(Problem, backup.CannotBackUp, OSError),
        _working("Archiving the bank"),
        backup.new_file(file) as draft,
    ):
        draft.writelines(parts)
    typer.echo(f"Saved {file}. Keep it as safe as the database. `ogive restore` reads it.")


@app.command()
def restore(
    file: Annotated[
        Path, typer.Argument(help="A zip from `ogive archive`, the API or the console.")
    ],
    bank: Annotated[str | None, typer.Option(help="An id other than the original's.")] = None,
) -> None:
    """Make a bank from an archive, whole or not at all."""
    from ogive.service.domain.access.keys import COMMAND_LINE
    from ogive.service.domain.archives.actions import restore_bank
    from ogive.service.kit.errors import Problem
    from ogive.service.kit.files.upload import Upload

    services = _services()
    with _stopping_at(Problem, OSError), _working("Restoring the bank"):
        limit = services.settings.max_upload_bytes
        upload = Upload(file, "application/zip", file.stat().st_size, limit)
        made = restore_bank(services, COMMAND_LINE, bank, upload)
    typer.echo(
        f"Restored {made.id} in {services.settings.database}, as it was on "
        f"{made.archived_at:%Y-%m-%d at %H:%M} UTC. Items: {made.item_count:,}. Records: "
        f"{made.record_count:,}.\nAn archive has no keys, so make them with: ogive keys create"
    )
    for job_id in made.unfinished_jobs:
        typer.echo(f"The job {job_id} had not ended. Start it again.")
    for webhook in made.webhooks_to_register:
        typer.echo(f"To send events to {webhook.url}, register it again.")


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")] = Path("simulated"),
    examinees: Annotated[int, typer.Option(min=1, help="How many sit the test.")] = 648,
    model: Annotated[
        str | None,
        typer.Option(help="Make standard items that follow this model, such as rasch or 2pl."),
    ] = None,
    items: Annotated[
        int | None, typer.Option(min=1, max=2000, help="With --model; 40 by default.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same data.")] = 1,
    bank: Annotated[str, typer.Option(help="The id in bank.json.")] = "simulated",
) -> None:
    """Write a simulated bank, its responses, and the truth behind them.

    By default it is a DOMC test of 83 items on two forms of 59, which follow the LPE.
    """
    from ogive.engine import EngineError
    from ogive.service.cli import simulated

    if items and not model:
        _stop("--items needs --model. Without a model, the DOMC test of 83 items is simulated.")
    with _stopping_at(EngineError, OSError):
        with _working(f"Simulating {examinees:,} examinees"):
            test = (
                simulated.standard_test(model, items or 40, examinees, seed)
                if model
                else simulated.domc_test(examinees, seed)
            )
        with _working(f"Writing {len(test.responses.item):,} responses"):
            simulated.save(test, folder, bank)
    typer.echo(
        f"Wrote bank.json, responses.csv, true_parameters.json and true_abilities.csv to {folder}."
    )


@keys_app.command("create")
def create_key(
    scope: Annotated[
        list[str], typer.Option(help="score, submit, report, read or admin; may be repeated.")
    ],
    bank: Annotated[
        list[str] | None, typer.Option(help="Limit the key to this bank; may be repeated.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
    expires_at: Annotated[
        str | None, typer.Option(help="When it stops working, as in 2030-01-31T00:00:00Z.")
    ] = None,
) -> None:
    """Create a key and print it, which happens only this once."""
    from pydantic import ValidationError

    from ogive.service.domain.access import actions, keys
    from ogive.service.domain.access.schemas import NewKey
    from ogive.service.kit.errors import Invalid, invalid_json

    asked = {"name": name, "scopes": scope, "banks": bank, "expires_at": expires_at}
    try:
        new = NewKey.model_validate(asked)
    except ValidationError as error:
        _stop(invalid_json(error).detail)
    services = _services()
    with _stopping_at(Invalid):
        created = actions.create_key(services, keys.COMMAND_LINE, new)
    typer.echo(f"Created {created.id} in {services.settings.database}:", err=True)
    typer.echo(created.key)


@keys_app.command("list")
def list_keys() -> None:
    """List the keys, without their secrets."""
    from rich import print
    from rich.table import Table
    from rich.text import Text

    from ogive.service.domain.access import actions
    from ogive.service.kit.paging import Paging

    table = Table("id", "name", "scopes", "banks", "state", box=None)
    table.columns[0].no_wrap = True
    for key in actions.list_keys(_services(), Paging(limit=1_000_000)).items:
        state = "live"
        if key.revoked_at:
            state = f"revoked {key.revoked_at:%Y-%m-%d}"
        elif key.expires_at:
            state = f"{'expired' if key.has_expired else 'live until'} {key.expires_at:%Y-%m-%d}"
        cells = key.id, key.name or "", ", ".join(key.scopes), ", ".join(key.banks or ["all"])
        table.add_row(*map(Text, cells), state)
    print(table)


@keys_app.command("revoke")
def revoke_key(
    key_id: Annotated[str, typer.Argument(help="As `ogive keys list` shows it.")],
) -> None:
    """Revoke a key. When this returns, no replica accepts it."""
    from ogive.service.domain.access import actions, keys
    from ogive.service.kit.errors import NotFound

    with _stopping_at(NotFound):
        actions.revoke_key(_services(), keys.COMMAND_LINE, key_id)
    typer.echo(f"Revoked {key_id}.")


def _services() -> "Services":
    from ogive.service.domain.services import Services

    url = _settings().database
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
        _stop(
            f"There is no database at {url.database}. Run this in the server's folder, or set "
            "OGIVE_DATA_DIR. To make a new database here, run: ogive migrate"
        )
    return Services(_open()[0])


def _settings() -> "Settings":
    from pydantic import ValidationError

    from ogive.service.settings import Settings

    try:
        return Settings()
    except ValidationError as invalid:
        _stop(
            "\n".join(
                "".join(f"OGIVE_{name}: ".upper() for name in error["loc"][:1])
                + error["msg"].removeprefix("Value error, ")
                for error in invalid.errors()
            )
        )


def _open(*, migrating: bool = False) -> tuple["Settings", "Database"]:
    from sqlalchemy.exc import DBAPIError

    from ogive.service.kit import logs, migrate
    from ogive.service.kit.database import Database
    from ogive.service.kit.errors import Unavailable

    settings = _settings()
    logs.configure()
    database = Database(settings.database)
    try:
        (migrate.migrate if migrating else migrate.prepare)(database)
    except migrate.WrongFormat as error:
        _stop(str(error))
    except (Unavailable, DBAPIError, OSError) as error:
        cause = getattr(error.__cause__ or error, "orig", error)
        _stop(f"Cannot open the database {settings.database}: {cause}")
    database.engine.dispose()
    return settings, database


@contextmanager
def _working(step: str) -> Iterator[None]:
    """On a terminal, shows the step and how long it has taken."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = SpinnerColumn(), step, TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as shown:
        shown.add_task(step)
        yield


@contextmanager
def _stopping_at(*expected: type[Exception]) -> Iterator[None]:
    try:
        yield
    except expected as error:
        _stop(str(error))


def _stop(message: str) -> NoReturn:
    typer.secho(message, err=True, fg="red")
    raise typer.Exit(1)
