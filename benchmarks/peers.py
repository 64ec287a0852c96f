"""Running a script in a peer's own virtual environment.

skfolio's `cvxpy-base` overwrites `cvxpy`, so no peer is ever installed beside covpool or another peer.
"""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import Any

import numpy as np

HOME = Path(__file__).parent / ".peers"
REQUIREMENTS = {"skfolio": "skfolio==1.12.2", "pyportfolioopt": "pyportfolioopt==1.6.0"}


def peer_python(peer: str) -> Path:
    """The interpreter of the peer's environment, which is made on first use."""
    folder = HOME / peer
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed = folder / REQUIREMENTS[peer]
    if not installed.exists():
        print(f"Installing {REQUIREMENTS[peer]} in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        # PyPortfolioOpt cannot be imported without `packaging`, which it does not ask for.
        subprocess.run([python, "-m", "pip", "install", "-q", REQUIREMENTS[peer], "packaging"], check=True)
        installed.touch()
    return python


def run_in_peer(peer: str, worker: Path, returns: np.ndarray, **task: Any) -> np.ndarray:
    """Run `python WORKER RETURNS.npy TASK_AS_JSON RESULT.npy`, and return the array that it saved."""
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "returns.npy"), Path(folder, "result.npy")
        np.save(given, returns)
        subprocess.run([peer_python(peer), "-I", worker, given, json.dumps(task), result], check=True)
        return np.load(result)
