"""Formats with one JSON object a line."""

import json

from crawlwall_cli.simulator.formats.details import (
    UPSTREAM,
    Clock,
    client_port,
    millis_taken,
    request_id,
    request_line,
    seconds_taken,
)
from crawlwall_cli.simulator.site import HOST
from crawlwall_cli.simulator.visit import Request

_encode = json.JSONEncoder(separators=(",", ":")).encode


def nginx(r: Request, clock: Clock, number: int) -> str:
    """As `log_format escape=json` writes it: every value is a string."""
    return _encode(
        {
            "time_iso8601": clock.local_iso,
            "remote_addr": r.client,
            "remote_user": "",
            "host": HOST,
            "request": request_line(r),
            "status": str(r.status),
            "body_bytes_sent": str(r.size),
            "request_time": seconds_taken(r),
            "http_referer": r.referer,
            "http_user_agent": r.user_agent,
            "http_x_forwarded_for": "",
            "request_id": request_id(r, number).hex(),
        }
    )


def caddy(r: Request, clock: Clock, number: int) -> str:
    headers = {
        "User-Agent": r.user_agent,
        "Accept-Encoding": "gzip, deflate, br",
        "Referer": r.referer,
        "Cookie": r.cookie and "REDACTED",
    }
    return _encode(
        {
            "level": "info",
            "ts": r.time_ms / 1000,
            "logger": "http.log.access.log0",
            "msg": "handled request",
            "request": {
                "remote_ip": r.client,
                "remote_port": str(client_port(r)),
                "client_ip": r.client,
                "proto": r.protocol,
                "method": r.method,
                "host": HOST,
                "uri": r.target,
                "headers": {name: [value] for name, value in headers.items() if value},
            },
            "bytes_read": len(r.body),
            "user_id": "",
            "duration": millis_taken(r) / 1000,
            "size": r.size,
            "status": r.status,
            "resp_headers": {"Server": ["Caddy"]},
        }
    )


def traefik(r: Request, clock: Clock, number: int) -> str:
    port, nanos, start = client_port(r), millis_taken(r) * 10**6, clock.precise(r, 9)
    entry = {
        "ClientAddr": f"[{r.client}]:{port}" if ":" in r.client else f"{r.client}:{port}",
        "ClientHost": r.client,
        "ClientPort": str(port),
        "ClientUsername": "-",
        "DownstreamContentSize": r.size,
        "DownstreamStatus": r.status,
        "Duration": nanos + 41_250,
        "OriginContentSize": r.size,
        "OriginDuration": nanos,
        "OriginStatus": r.status,
        "Overhead": 41_250,
        "RequestAddr": HOST,
        "RequestContentSize": len(r.body),
        "RequestCount": number,
        "RequestHost": HOST,
        "RequestMethod": r.method,
        "RequestPath": r.target,
        "RequestPort": "-",
        "RequestProtocol": r.protocol,
        "RequestScheme": "https",
        "RetryAttempts": 0,
        "RouterName": "site@docker",
        "ServiceAddr": UPSTREAM,
        "ServiceName": "site@docker",
        "StartLocal": start,
        "StartUTC": start,
        "entryPointName": "websecure",
        "level": "info",
        "msg": "",
        **({"request_Referer": r.referer} if r.referer else {}),
        "request_User-Agent": r.user_agent,
        "time": f"{clock.utc_date}T{clock.utc_time}Z",
    }
    # Go's encoder escapes ampersands.
    return _encode(entry).replace("&", r"\u0026")
