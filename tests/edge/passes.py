"""A browser's part in a challenge, as docs/challenge.md describes it."""

import hashlib
import hmac
import re
import time
import zlib
from base64 import b64encode
from functools import cache
from ipaddress import ip_address
from itertools import count, islice

AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
BROWSER = {"User-Agent": AGENT, "Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
SCRIPT = {"User-Agent": AGENT, "Accept": "application/json"}


def group_of(section="", agent=AGENT, origin="", major=1):
    checksums = (zlib.crc32(text.encode()) for text in (agent, f"{major} {origin}"))
    return "{:X}-{:X}/{}".format(*checksums, section)


def puzzle_in(reply):
    return reply.headers["Crawlwall-Puzzle"] or re.search('data-puzzle="(.*?)"', reply.text)[1]


@cache
def answers(puzzle, how_many=8):
    signature = puzzle[-32:].encode()
    right = (n for n in count() if hashlib.sha256(signature + n.to_bytes(4)).digest() < b"\0\1")
    return list(islice(right, how_many))


def pass_for(puzzle, numbers=None):
    return f"{puzzle}.{'-'.join(map(str, answers(puzzle) if numbers is None else numbers))}"


def showing(*passes, headers=BROWSER):
    return headers | {"Cookie": f"theme=dark; crawlwall_pass={'~'.join(passes)}"}


def signed(key, client, seconds, site="shop"):
    """The puzzle that an nginx with this key gave an IPv4 client, with so long left."""
    end, salt = str(int(time.time() + seconds)), "0" * 16
    block = b64encode(b"\4\40" + ip_address(client).packed + b"\0").decode()
    text = "\n".join(["pass", end, salt, site, block, AGENT])
    return f"1.{end}.{salt}.{hmac.new(key.encode(), text.encode(), 'sha1').hexdigest()[:32]}"
