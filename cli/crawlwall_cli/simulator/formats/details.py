"""What servers log beyond the request. It is derived, so that a format draws no random number."""

from datetime import UTC, datetime
from hashlib import blake2b
from zlib import crc32

from crawlwall_cli.simulator.site import SERVER, ZONE
from crawlwall_cli.simulator.visit import Request

UPSTREAM = f"{SERVER}:8080"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class Clock:
    """The spellings of one second, whatever this machine's zone and locale."""

    def __init__(self, epoch: int) -> None:
        local, utc = datetime.fromtimestamp(epoch, ZONE), datetime.fromtimestamp(epoch, UTC)
        self.local, self.utc = _common_log_time(local), _common_log_time(utc)
        self.local_iso = local.isoformat()
        self.utc_date, self.utc_time = utc.date().isoformat(), utc.time().isoformat()

    def precise(self, request: Request, digits: int) -> str:
        fraction = f"{request.time_ms % 1000:03}".ljust(digits, "0")
        return f"{self.utc_date}T{self.utc_time}.{fraction}Z"


def _common_log_time(time: datetime) -> str:
    return time.strftime(f"%d/{_MONTHS[time.month - 1]}/%Y:%H:%M:%S %z")


def request_line(request: Request) -> str:
    return f"{request.method} {request.target} {request.protocol}"


def request_id(request: Request, number: int, length: int = 16) -> bytes:
    identity = f"{number} {request.time_ms} {request.client}"
    return blake2b(identity.encode(), digest_size=length).digest()


def client_port(request: Request) -> int:
    return 32_768 + crc32(request.client.encode()) % 28_000


def bytes_received(request: Request) -> int:
    texts = (request.target, request.referer, request.user_agent, request.cookie, request.body)
    return 180 + sum(map(len, texts))


def millis_taken(request: Request) -> int:
    return 1 + request.size % 43 + (240 if request.body else 0)


def seconds_taken(request: Request) -> str:
    return f"{millis_taken(request) / 1000:.3f}"


def connections(request: Request) -> int:
    return 20 + request.time_ms // 1000 * 7 % 45
