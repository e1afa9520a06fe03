"""An nginx `log_format` or Apache `LogFormat`, as pasted, turned into text and variables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from crawlwall.logs.formats import variables
from crawlwall.model.errors import UsageError


@dataclass(frozen=True)
class Variable:
    name: str
    spelt: str
    """As the user wrote it."""


Token = str | Variable

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_DIRECTIVE = rf"(?:log_format\s+\S+|LogFormat|CustomLog\s+(?:{_QUOTED}|\S+))\s+"
_NGINX = re.compile(
    r"(?P<joined>\$uri(?:\$is_args|\?)\$(?:args|query_string)\b)|\$\{(?P<braced>\w+)\}|\$(\w+)"
)
_NGINX_SYNONYMS = {"query_string": "args", "document_uri": "uri"}
_APACHE = re.compile(r"%U%q|%[<>!\d,]*(?:\{([^}]*)\})?[<>]?(\^t[io]|[a-zA-Z%])")
# Where no field is filled, any variable of the same shape will do.
_APACHE_LETTERS = {
    "a": "remote_addr",
    "A": "server_addr",
    "b": "body_bytes_sent",
    "B": "body_bytes_sent",
    "h": "realip_remote_addr",
    "H": "server_protocol",
    "m": "request_method",
    "O": "bytes_sent",
    "q": "args",
    "r": "request",
    "s": "status",
    "u": "remote_user",
    "U": "uri",
    "v": "server_name",
    "V": "host",
    **dict.fromkeys("DIkpPST", "pid"),
    **dict.fromkeys("lLRX", "pipe"),
}
_APACHE_NAMED = {
    ("a", "c"): "proxy_protocol_addr",
    ("h", "c"): "proxy_protocol_addr",
    ("e", "UNIQUE_ID"): "request_id",
    ("x", "SSL_PROTOCOL"): "ssl_protocol",
    ("x", "SSL_CIPHER"): "ssl_cipher",
}
_STRFTIME_SHORT = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%h": "%b"}


def tokens_of(pasted: str) -> tuple[Token, ...]:
    text = _unquoted(pasted)
    if "escape=json" in pasted:
        # Absent values are then empty, so the two are spelt alike.
        text = text.replace("$uri$is_args$args", "$request_uri")
    found = _nginx(text) if _NGINX.search(text) else _apache(text)
    tokens: list[Token] = []
    for token in found:
        if isinstance(token, str) and tokens and isinstance(tokens[-1], str):
            tokens[-1] += token
        elif token:
            tokens.append(token)
    return tuple(tokens)


def _unquoted(pasted: str) -> str:
    """The format itself, from a whole directive, from its quoted parts or as it stands."""
    text = re.sub(r"\\\r?\n", "", pasted).strip().lstrip("\ufeff")
    directive = re.match(_DIRECTIVE, text, re.IGNORECASE)
    text = text[directive.end() :] if directive else text
    if escape := re.match(r"escape=(\w+)\s+", text):
        if escape[1] == "none":
            raise UsageError(
                "--log-format: with escape=none a visitor can write any line into the log. "
                "Log with nginx's default escaping or with escape=json"
            )
        text = text[escape.end() :]
    parts = [part for part in re.findall(rf"(?s)({_QUOTED})|#[^\n]*", text) if part]
    between = re.sub(rf"(?s){_QUOTED}|#[^\n]*", "", text)
    only_parts = text.startswith(("'", '"')) and re.fullmatch(r"\s*[\w=!\s-]*;?\s*", between)
    # `"$remote_addr" "$request"` on its own is a format that has quotes in it.
    if only_parts and (directive or escape or len(parts) == 1 or text.startswith("'")):
        text = "".join(part[1:-1] for part in parts)
    elif directive:
        text = text.removesuffix(";")
    text = re.sub(r"""\\(["'\\tn])""", lambda m: {"t": "\t", "n": "\n"}.get(m[1], m[1]), text)
    if "\n" in text.rstrip("\n"):
        raise UsageError("--log-format: it has a line break, and a request must be on one line")
    return text.rstrip("\n")


def _nginx(text: str) -> Iterator[Token]:
    done = 0
    for match in _NGINX.finditer(text):
        name = "uri_and_args" if match["joined"] else match["braced"] or match[3]
        name = name if name.startswith("cookie_") else name.lower()
        yield text[done : match.start()]
        yield Variable(_NGINX_SYNONYMS.get(name, name), match[0])
        done = match.end()
    yield text[done:]


def _apache(text: str) -> Iterator[Token]:
    done = 0
    for match in _APACHE.finditer(text):
        yield text[done : match.start()]
        done = match.end()
        argument, letter = match.groups()
        if letter == "%":
            yield "%"
        elif letter == "t":
            yield from _apache_time(re.sub(r"^(?:begin|end):?", "", argument or ""), match[0])
        else:
            yield Variable(_apache_name(letter, argument), match[0])
    yield text[done:]


def _apache_name(letter: str | None, argument: str | None) -> str:
    if letter is None:
        return "request_uri"
    if argument and letter == "i":
        return variables.header_variable(argument)
    if argument and letter == "C":
        return f"cookie_{argument}"
    return _APACHE_NAMED.get((letter, argument or "")) or _APACHE_LETTERS.get(letter, "other")


def _apache_time(notation: str, spelt: str) -> Iterator[Token]:
    """The parts of a time are variables named as in strftime."""
    if not notation:
        yield from ("[", Variable("time_local", spelt), "]")
    elif notation in ("sec", "msec", "usec"):
        yield Variable("msec", spelt)
    elif notation in ("msec_frac", "usec_frac"):
        yield Variable("%f", spelt)
    else:
        for short, full in _STRFTIME_SHORT.items():
            notation = notation.replace(short, full)
        for part in re.split(r"(%.)", notation):
            is_part = part.startswith("%")
            yield Variable("msec" if part == "%s" else part, spelt) if is_part else part
