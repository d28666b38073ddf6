"""Brings the database up to date. Each package keeps its own Alembic revisions and its own version table."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext
from alembic.runtime.migration import MigrationContext, RevisionStep
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from bot.database import Database
from bot.errors import SetupError

PACKAGES = ("agent", "backoffice_mcp")


def open_database(url: str) -> Database:
    """Connect and migrate. Replicas that start together take turns."""
    db = Database(url)
    if db.is_sqlite:
        with suppress(OSError):  # It exists, or SQLite is about to say what is wrong.
            Path(str(db.url.database)).touch(0o600, exist_ok=False)  # SQLite would let every user read it.
    try:
        with db.transaction() as tx:
            if not db.is_sqlite:  # On SQLite the transaction is the lock.
                tx.execute(text("SET LOCAL statement_timeout = 0"))
                tx.execute(text("SELECT pg_advisory_xact_lock(hashtext('dispatchbot migrations'))"))
            for package in PACKAGES:
                _upgrade(tx, package)
    except DBAPIError as error:
        db.close()
        raise cannot_open(db, error) from None
    except SetupError:
        db.close()
        raise
    return db


def cannot_open(db: Database, error: DBAPIError) -> SetupError:
    cause = str(error.orig).splitlines()[0]
    return SetupError(f"Cannot open the database {db.url.database} ({cause}). Check DATABASE_URL.")


def pending_revisions(tx: Connection, package: str) -> list[RevisionStep]:
    scripts = _scripts(package)
    current = MigrationContext.configure(tx, opts={"version_table": f"{package}_version"}).get_current_revision()
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise SetupError("The database was written by a newer dispatchbot. Upgrade this installation.")
    missing = scripts.iterate_revisions("heads", current)
    return [RevisionStep(scripts.revision_map, script, True) for script in reversed(list(missing))]


def _upgrade(tx: Connection, package: str) -> None:
    steps = pending_revisions(tx, package)
    with EnvironmentContext(Config(), _scripts(package), fn=lambda *_: steps) as environment:
        environment.configure(tx, version_table=f"{package}_version")
        environment.run_migrations()


def _scripts(package: str) -> ScriptDirectory:
    folder = str(files(package) / "migrations")
    return ScriptDirectory(folder, version_locations=[folder])
