from itertools import chain, repeat

import pytest

from crawlwall.crawlers.fetching import fetch
from crawlwall.model.errors import CrawlwallError
from tests.crawlers.publisher import answer, publishing, trickle
from tests.rules.deployment import dead_port

OPEN_ENDED = b"HTTP/1.1 200 OK\r\n\r\n"


@pytest.fixture
def publisher():
    with publishing() as server:
        yield server


def moved(place):
    return answer(b"", "301 Moved", f"Location: {place}")


def test_a_list_may_move_on_its_server_but_not_to_another(publisher):
    with publishing() as other:
        publisher.answers = {"a": moved("/b"), "b": answer(b"here"), "c": moved(f"{other.url}/b")}

        assert fetch(f"{publisher.url}/a") == b"here"
        with pytest.raises(CrawlwallError, match="moved to another server"):
            fetch(f"{publisher.url}/c")
        assert other.asked == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (answer(b"{}", "503 Busy"), "status 503"),
        (answer(b"{}", "206 Partial Content"), "status 206"),
        (answer(b"0123456789")[:-3], "download failed"),
        (b"not HTTP", "download failed"),
        (moved("/list"), "redirects more than"),
        (chain([OPEN_ENDED], repeat(b" " * 65_536)), "larger than 1 MiB"),
    ],
    ids=["busy", "partial", "cut", "junk", "loop", "endless"],
)
def test_a_faulty_answer_is_an_error_in_words(publisher, given, cause):
    publisher.answers["list"] = given

    with pytest.raises(CrawlwallError, match=cause):
        fetch(f"{publisher.url}/list")


@pytest.mark.parametrize("start", [OPEN_ENDED, b"HTTP/1.1 200 OK\r\nX: "], ids=["body", "header"])
def test_a_trickle_is_given_up(publisher, start):
    publisher.answers["list"] = trickle(start)

    with pytest.raises(CrawlwallError, match="no whole answer"):
        fetch(f"{publisher.url}/list", seconds=0.5)


def test_so_is_a_server_that_is_down():
    with dead_port() as port, pytest.raises(CrawlwallError, match="download failed"):
        fetch(f"http://127.0.0.1:{port}/list")
