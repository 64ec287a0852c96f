import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
CODE = [path.parent.name for path in ROOT.glob("*/__init__.py")]


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    source = tmp_path / "source"
    for folder in CODE:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("__init__.py", "__main__.py", "py.typed", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    expected = {f"covpool/{path.relative_to(source)}" for path in source.rglob("*") if path.is_file()}
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(command, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("covpool/")}
    assert packed == expected - {"covpool/pyproject.toml", "covpool/README.md"}


def test_the_pins_name_no_address():
    pins = (ROOT / "constraints.txt").read_text()
    assert "prefect==" in pins and "://" not in pins
