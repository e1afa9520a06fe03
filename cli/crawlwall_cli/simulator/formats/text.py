"""Formats whose fields are told apart by position."""

from base64 import urlsafe_b64encode

from crawlwall_cli.simulator.formats.details import (
    UPSTREAM,
    Clock,
    bytes_received,
    client_port,
    connections,
    millis_taken,
    request_id,
    request_line,
    seconds_taken,
)
from crawlwall_cli.simulator.site import FORM, HOST, ORIGIN, SERVER
from crawlwall_cli.simulator.visit import Request

W3C_HEADER = (
    "#Software: Microsoft Internet Information Services 10.0\n"
    "#Version: 1.0\n"
    "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs-version "
    "cs(User-Agent) cs(Cookie) cs(Referer) cs-host sc-status sc-substatus sc-win32-status sc-bytes "
    "cs-bytes time-taken\n"
)
CLOUDFRONT_HEADER = (
    "#Version: 1.0\n"
    "#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status "
    "cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id "
    "x-host-header cs-protocol cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher "
    "x-edge-response-result-type cs-protocol-version fle-status fle-encrypted-fields c-port "
    "time-to-first-byte x-edge-detailed-result-type sc-content-type sc-content-len sc-range-start "
    "sc-range-end\n"
)
_AWS_ACCOUNT = "ap-east-1:123456789012"


def common(r: Request, clock: Clock, number: int) -> str:
    return f'{r.client} - - [{clock.local}] "{request_line(r)}" {r.status} {r.size or "-"}'


def combined(r: Request, clock: Clock, number: int) -> str:
    return _combined(r, clock.local)


def _combined(request: Request, time: str) -> str:
    _, client, method, target, protocol, status, size, referer, agent, _, _, _ = request
    return (
        f'{client} - - [{time}] "{method} {target} {protocol}" {status} {size} '
        f'"{referer or "-"}" "{agent}"'
    )


def vhost(r: Request, clock: Clock, number: int) -> str:
    return f"{HOST}:443 {_combined(r, clock.local)}"


def ingress_nginx(r: Request, clock: Clock, number: int) -> str:
    taken = seconds_taken(r)
    return (
        f"{_combined(r, clock.utc)} {bytes_received(r)} {taken} [default-site-8080] [] "
        f"{UPSTREAM} {r.size} {taken} {r.status} {request_id(r, number).hex()}"
    )


def traefik(r: Request, clock: Clock, number: int) -> str:
    return (
        f'{_combined(r, clock.utc)} {number} "site@docker" "http://{UPSTREAM}" {millis_taken(r)}ms'
    )


def w3c(r: Request, clock: Clock, number: int) -> str:
    path, _, query = r.target.partition("?")
    return (
        f"{clock.utc_date} {clock.utc_time} {SERVER} {r.method} {path} {query or '-'} 443 - "
        f"{r.client} {r.protocol} {r.user_agent.replace(' ', '+')} "
        f"{r.cookie.replace(' ', '+') or '-'} {r.referer or '-'} {HOST} {r.status} 0 0 {r.size} "
        f"{bytes_received(r)} {millis_taken(r)}"
    )


def cloudfront(r: Request, clock: Clock, number: int) -> str:
    path, _, query = r.target.partition("?")
    result = "Error" if r.status >= 400 else "Miss"
    taken = seconds_taken(r)
    texts = "\t".join(text or "-" for text in (r.referer, r.user_agent, query, r.cookie))
    return (
        f"{clock.utc_date}\t{clock.utc_time}\tHKG62-C1\t{r.size}\t{r.client}\t{r.method}\t"
        f"d111111abcdef8.cloudfront.net\t{path}\t{r.status}\t{texts.replace(' ', '%20')}\t"
        f"{result}\t{urlsafe_b64encode(request_id(r, number, 40)).decode()}\t{HOST}\thttps\t"
        f"{bytes_received(r)}\t{taken}\t-\tTLSv1.3\tTLS_AES_128_GCM_SHA256\t{result}\t"
        f"{r.protocol}\t-\t-\t{client_port(r)}\t{taken}\t{result}\t-\t{r.size}\t-\t-"
    )


def alb(r: Request, clock: Clock, number: int) -> str:
    time = clock.precise(r, 6)
    return (
        f"{'h2' if r.protocol == 'HTTP/2.0' else 'https'} {time} app/site/5c1e0b7a94d2f368 "
        f"{r.client}:{client_port(r)} {UPSTREAM} 0.000 {seconds_taken(r)} 0.000 "
        f"{r.status} {r.status} {bytes_received(r)} {r.size} "
        f'"{r.method} {ORIGIN}:443{r.target} {r.protocol}" "{r.user_agent}" '
        "TLS_AES_128_GCM_SHA256 TLSv1.3 "
        f"arn:aws:elasticloadbalancing:{_AWS_ACCOUNT}:targetgroup/site/8d40a6f1c27e93b5 "
        f'"Root=1-{r.time_ms // 1000:x}-{request_id(r, number, 12).hex()}" "{HOST}" '
        f'"session-reused" 0 {time} "forward" "-" "-" "{UPSTREAM}" "{r.status}" "-" "-"'
    )


def course(r: Request, clock: Clock, number: int) -> str:
    return "#CS#".join(
        (
            clock.local,
            request_line(r),
            r.method,
            FORM if r.body else "",
            r.body,
            r.referer,
            r.client,
            r.user_agent,
            clock.local_iso,
            SERVER,
            r.cookie,
            str(connections(r)),
        )
    )
