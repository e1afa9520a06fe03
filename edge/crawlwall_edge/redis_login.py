"""A Redis URL, taken apart for nginx."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from crawlwall.model.errors import UsageError

_SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
_NO = ("0", "f", "false", "n", "no")


@dataclass(frozen=True)
class RedisLogin:
    host: str
    port: int
    database: int
    user: str | None
    password: str | None = field(repr=False)
    is_address: bool
    tls: bool
    verify: bool
    check_name: bool
    authority: Path | None
    """The URL's own certificate authority."""

    @classmethod
    def of(cls, url: str) -> Self:
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        host = parts.hostname or ""
        if not re.fullmatch(r"[\w:][\w.:-]*", host, re.ASCII):
            raise UsageError("redis_url: nginx needs a plain host name or an address")
        if "ssl_certfile" in query:
            raise UsageError("redis_url: nginx cannot show Redis a client certificate")
        database = query.get("db") or parts.path.strip("/") or "0"
        if not re.fullmatch("[0-9]{1,9}", database):
            raise UsageError("redis_url: its database must be a number")
        is_address = bool(re.fullmatch(r"[0-9.]+|.*:.*", host))
        tls = parts.scheme == "rediss"
        verify = tls and query.get("ssl_cert_reqs") != "none"
        authority = Path(query["ssl_ca_certs"]) if verify and "ssl_ca_certs" in query else None
        if verify and is_address and not authority:
            raise UsageError(
                "redis_url: nginx cannot hold a certificate against an address, so any public one "
                "would pass. Use the server's name, or add ?ssl_ca_certs=FILE"
            )
        return cls(
            host=f"[{host}]" if ":" in host else host,
            port=parts.port or 6379,
            database=int(database),
            user=unquote(parts.username or "") or query.get("username"),
            password=unquote(parts.password or "") or query.get("password"),
            is_address=is_address,
            tls=tls,
            verify=verify,
            check_name=not is_address and query.get("ssl_check_hostname", "").lower() not in _NO,
            authority=authority,
        )

    def authorities_file(self, target: Path) -> str:
        """What nginx is to trust, as a path on the web server."""
        return str(target / "redis-ca.pem") if self.authority else _SYSTEM_AUTHORITIES
