import os
import shutil
import socket
import subprocess
import tempfile
from functools import wraps
from pathlib import Path
from threading import RLock

import pytest
from hypothesis import settings
from langgraph.checkpoint.memory import InMemorySaver

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def in_memory_saver_loses_no_write():
    """`InMemorySaver` can lose one of two first writes to a checkpoint, if garbage is collected between."""
    put_writes, lock = InMemorySaver.put_writes, RLock()

    @wraps(put_writes)
    def one_at_a_time(*args, **kwargs):
        with lock:
            return put_writes(*args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(InMemorySaver, "put_writes", one_at_a_time)
        yield


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the recorded data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def unavailable():
    """Skips a test whose service is missing, except in CI, where it must run."""

    def report(reason):
        (pytest.fail if os.environ.get("OBEDIENCE_GUARD_REQUIRE_SERVICES") else pytest.skip)(reason)

    return report


@pytest.fixture(scope="session")
def postgres_url(unavailable):
    """POSTGRES_URL if it is set, or else a throwaway cluster on loopback."""
    if url := os.environ.get("POSTGRES_URL"):
        yield url
        return
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    if not found:
        unavailable("PostgreSQL is not installed, and POSTGRES_URL is not set")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*args):
            subprocess.run([found, "--silent", "-D", "data", *args], cwd=folder, user=user, check=True)

        pg_ctl("init", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-locale --no-sync")
        pg_ctl("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            pg_ctl("stop", "-m", "immediate")
