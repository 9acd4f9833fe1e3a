import os
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest

from kgsql import Workbench


class Graph(Workbench):
    """A workbench in memory, with short ways to look at it."""

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        super().__init__(self.connection)

    def rows(self, query):
        return self.connection.sql(query).fetchall()

    def facts(self, columns="head, relation, tail"):
        return set(self.rows(f"SELECT {columns} FROM kgsql.triples"))


@pytest.fixture(scope="session")
def used_graph():
    graph = Graph()
    with graph.database.write(create=True):
        pass
    tables = "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'kgsql_store'"
    kept = {"meta": "key <> 'format_version'", "entities": "id > 0"}
    emptying = "; ".join(
        f"DELETE FROM kgsql_store.{name} WHERE {kept.get(name, True)}"
        for (name,) in graph.rows(tables)
    )
    return graph, emptying


@pytest.fixture
def graph(used_graph):
    """An empty graph. Emptying one is several times quicker than creating one."""
    graph, emptying = used_graph
    graph.connection.execute(f"{emptying}; DROP SCHEMA IF EXISTS own CASCADE; CREATE SCHEMA own")
    return graph


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into the current folder, byte for byte, and return its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def shell(tmp_path):
    """Run a script as a user would, with this environment's `kgsql` first on the path."""

    def shell(script, status=0, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "KGSQL_"))}
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=inherited | {"PATH": path} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return shell


@dataclass(frozen=True)
class Postgres:
    port: int
    password: str = "s3cret pass/word"
    encoded_password: str = "s3cret%20pass%2Fword"

    @property
    def address(self):
        return f"postgresql://curator@127.0.0.1:{self.port}/postgres"

    @property
    def address_with_password(self):
        return self.address.replace("curator", f"curator:{self.encoded_password}")

    def sql(self, statements):
        """Through psql, which shares no code with kgsql's driver."""
        done = subprocess.run(
            ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-F", "\t", self.address_with_password],
            input=statements,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return [tuple(line.split("\t")) for line in done.stdout.splitlines()]


@pytest.fixture(scope="session")
def postgres_server():
    """A real server on loopback, which asks for a password."""
    # Debian keeps the server's programs off the path.
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if not initdb:
        pytest.skip("PostgreSQL's server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        server = Postgres(probe.getsockname()[1])

    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(server.password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        access = ("--username=curator", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *access, "--encoding=UTF8", "--no-locale", "--no-sync")
        listen = f"-h 127.0.0.1 -p {server.port} -k '' -c fsync=off"
        run("pg_ctl", "--wait", "--log=log", "-o", listen, "start")
        try:
            yield server
        finally:
            run("pg_ctl", "--wait", "--mode=immediate", "stop")


@pytest.fixture
def postgres(postgres_server):
    postgres_server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres_server
