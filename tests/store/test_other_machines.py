import os
import subprocess
import sys
from pathlib import Path

import pytest

FACTS = "head,relation,tail\n東京,in,日本\n"


def kgsql(bench, *arguments, **how):
    command = [Path(sys.executable).with_name("kgsql"), *arguments, "--db", bench.database.path]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    return subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, **how)


@pytest.fixture
def loaded(bench, tmp_path):
    (tmp_path / "f.csv").write_text(FACTS, "utf-8")
    bench.load(tmp_path / "f.csv")
    return bench


def test_pipes_carry_utf8_whatever_the_code_page(loaded):
    query = "SELECT tail FROM triples WHERE head = '東京'"
    assert kgsql(loaded, "sql", "-", input=query.encode()).stdout.decode() == "tail\n────\n日本\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
def test_a_full_disk_on_standard_output_is_a_message(loaded):
    with open("/dev/full", "wb") as full:
        done = kgsql(loaded, "export", "triples", "-", stdout=full)
    assert done.returncode == 1
    assert done.stderr.decode().splitlines() == [
        "Error: Cannot write the output: No space left on device. "
        "Make room on that disk, and try again."
    ]


def test_a_file_on_another_drive_is_loaded_and_exported(bench, tmp_path, monkeypatch):
    def across_drives(*paths):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    (tmp_path / "f.csv").write_text(FACTS, "utf-8")
    with monkeypatch.context() as windows:
        windows.setattr(os.path, "relpath", across_drives)
        bench.load(tmp_path / "*.csv")
        bench.export("triples", tmp_path / "out.csv")
        assert bench.reread_sources()["read"].item() == 0
