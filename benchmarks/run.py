"""Every target, on speed and on realised risk. The exit status is 1 if a required one is missed."""

import argparse
import subprocess
import sys
from pathlib import Path

from panels import add_data_argument

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    data = parser.parse_args().data
    scripts = [Path(__file__).with_name(name) for name in ("speed.py", "risk.py")]
    sys.exit(max(subprocess.call([sys.executable, script, "--data", data]) for script in scripts))
