"""The page that a target names, however it is spelled."""

import re
from urllib.parse import unquote

from polars import Series

from crawlwall.logs.columns import amended, cut, has, only

_DISGUISES = ["%", "//", "/.", ";", "#"]


def path_of(target: Series) -> Series:
    """Decoded, without `;parameters`, repeated slashes, `.` and `..`."""
    raw = cut(target, "?")[0]
    return amended(raw, raw.str.contains_any(_DISGUISES) & raw.str.starts_with("/"), _resolved)


def has_one_path(target: Series) -> Series:
    """False for a target that is one page to nginx and another to Tomcat.

    Examples are `/a.css;%2f..%2fsearch` and `/search.php/..;/a.css`. No filter or exemption may go
    by either reading.
    """
    twofold = only(has(target, ";"), target).str.contains(r"(?i)^[^?]*(?:;[^?]*%2f|(?:\.|%2e);)")
    return ~twofold.fill_null(False)


def _resolved(raw: str) -> str:
    segments = re.split("/+", unquote(re.sub(";[^/]*", "", raw.partition("#")[0])))[1:]
    kept: list[str] = []
    for segment in segments + [""] * (segments[-1] in (".", "..")):
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join(kept)
