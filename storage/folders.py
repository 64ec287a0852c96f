"""Writing folders and files so that a reader sees the whole of one or none of it."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def publishing(final: Path) -> Generator[Path]:
    """Yield an empty folder that becomes `final` by one rename. If `final` exists by then, it stays."""
    # One level down, so that a pattern such as */weights.parquet never meets a half-written folder.
    staging = final.parent / ".staging"
    draft = staging / uuid.uuid4().hex
    draft.mkdir(parents=True)
    _remove_abandoned(staging)
    try:
        yield draft
        for path in [*draft.rglob("*"), draft]:
            _flush(path)
        try:
            draft.rename(final)
        except OSError:
            if not final.is_dir():
                raise
        _flush(final.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_json(path: Path, value: Any) -> None:
    """Replace a JSON file in one step."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _remove_abandoned(staging: Path) -> None:
    for draft in staging.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(draft, ignore_errors=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
