"""The resume cache: small results in one SQLite file, which is safe to delete."""

import sqlite3
import threading
import time
from pathlib import Path
from typing import Self

import xxhash

from ..core.errors import StoreError

_SAVE_EVERY_SECONDS = 0.25
_LOCK_WAIT_SECONDS = 60
_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key TEXT, holdings TEXT, checksum BLOB, value BLOB, PRIMARY KEY (key, holdings))
"""


class ResultCache:
    """Safe for threads and for several processes. A damaged entry or file reads as missing."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._lock = path, threading.Lock()
        self._unsaved: list[tuple[str, str, bytes, bytes]] = []
        self._saved_at = 0.0
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._save()
        finally:
            if self._database is not None:
                self._database.close()

    def has(self, key: str) -> bool:
        return bool(self._execute("SELECT 1 FROM results WHERE key = ? LIMIT 1", [(key,)]))

    def get(self, key: str, holdings: str) -> bytes | None:
        query = "SELECT checksum, value FROM results WHERE key = ? AND holdings = ?"
        for checksum, value in self._execute(query, [(key, holdings)]):
            if isinstance(value, bytes) and xxhash.xxh3_64_digest(value) == checksum:
                return value
        return None

    def put(self, key: str, holdings: str, value: bytes) -> None:
        with self._lock:
            self._unsaved.append((key, holdings, xxhash.xxh3_64_digest(value), value))
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self._save()

    def _save(self) -> None:
        with self._lock:
            rows, self._unsaved, self._saved_at = self._unsaved, [], time.monotonic()
        if rows:
            self._execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", rows)

    def _execute(self, statement: str, rows: list[tuple]) -> list[tuple]:
        with self._lock:
            try:
                with self._connect() as database:
                    return [found for row in rows for found in database.execute(statement, row)]
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise StoreError(f"Cannot use the cache {self._path}: {error}.") from None
                self._connect().close()
                self._database = None
                self._path.unlink(missing_ok=True)
                return []

    def _connect(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS, check_same_thread=False)
            # The checksums make up for what a power cut could leave behind.
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute(_SCHEMA)
        return self._database
