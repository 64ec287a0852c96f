"""Running the `covpool` command as a user would."""

import os
import subprocess
import sys
from pathlib import Path

COVPOOL = str(Path(sys.executable).with_name("covpool"))


def environment(changes=None):
    """This process's variables with some changed. None removes one."""
    return {
        name: str(value) for name, value in {**os.environ, **(changes or {})}.items() if value is not None
    }


def run_covpool(*args, cwd=None, env=None):
    """The finished command, with its output as text. Ask for `prefect_api` to spare it starting a server."""
    command = [COVPOOL, *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=environment(env), capture_output=True, text=True, check=False)
