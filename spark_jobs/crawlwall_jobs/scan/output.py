"""The output folder: replaced as a whole, and only when a scan wrote all that is in it.

Its marker file lists the files that the scan wrote.
"""

import os
from pathlib import Path

from crawlwall.logs.discover import SCAN_MARKER
from crawlwall.model.errors import UsageError

_DESKTOP_LITTER = {".DS_Store", "Thumbs.db"}


def check_replaceable(out: Path) -> None:
    nearest = next(path for path in (out, *out.parents) if path.exists())
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is a file; --out takes a folder")
    if nearest != out:
        return
    marker = out / SCAN_MARKER
    if not marker.is_file():
        if any(entry.name not in _DESKTOP_LITTER for entry in out.iterdir()):
            raise UsageError(f"{out} is not empty and is not a scan's output; choose a new folder")
    elif added := _files(out) - {SCAN_MARKER, *marker.read_text().splitlines()}:
        raise UsageError(
            f"{out} holds {min(added)}, which no scan wrote; move it or choose a new folder"
        )
    if os.path.ismount(out) or Path.cwd().is_relative_to(out):
        raise UsageError(
            f"{out} is in use as the current folder or a mount point, so it cannot be replaced "
            "in one step; choose a folder inside it"
        )


def publish(result: Path, out: Path, previous: Path) -> None:
    """Move `result` to `out`, and what was there to `previous`."""
    (result / SCAN_MARKER).write_text("".join(f"{name}\n" for name in sorted(_files(result))))
    check_replaceable(out)
    try:
        if out.exists():
            result.chmod(out.stat().st_mode)
            out.rename(previous)
        result.rename(out)
    finally:
        if previous.exists() and not out.exists():
            previous.rename(out)


def _files(folder: Path) -> set[str]:
    return {
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if (path.is_symlink() or not path.is_dir()) and path.name not in _DESKTOP_LITTER
    }
