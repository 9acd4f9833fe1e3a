import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_command_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs/generate_reference.py"))
    assert generator["PAGE"].read_text("utf-8") == generator["reference"]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_light_commands_import_no_heavy_library(bench):
    bench.add_rules("a(X) :- b(X).")
    program = (
        "import sys; from kgsql.cli.main import main\n"
        "for line in ('status', 'rules list', 'sql SELECT(1)'):\n"
        "    main([*line.split(), '--db', sys.argv[1]], standalone_mode=False)\n"
        "sys.exit(sorted({'torch', 'numba', 'pandas'} & sys.modules.keys()) or 0)"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, bench.database.path], capture_output=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        program = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        subprocess.run([*program, code], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)


@pytest.mark.slow
def test_a_wheel_runs_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    subprocess.run([*pip, "--target", tmp_path / "site", tmp_path / "clone"], check=True)
    packages = {path.name for path in (tmp_path / "site").iterdir() if "dist-info" not in path.name}
    assert packages == {"bin", "kgsql"}
    program = "import kgsql.cli.main as cli; print(cli.__file__); cli.main(['demo'])"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    )
    assert output.startswith(str(tmp_path / "site"))
    assert "Recovered" in output
