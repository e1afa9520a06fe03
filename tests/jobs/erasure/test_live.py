from contextlib import closing
from itertools import count

from crawlwall.detection.parcels import ONCE
from crawlwall.lake import erasures
from crawlwall.rules.store.database import Database
from crawlwall_jobs.erasure.live import Scrubber
from crawlwall_jobs.erasure.names import known_as
from crawlwall_jobs.erasure.person import Kind, Person
from crawlwall_jobs.live.recent import Recent
from crawlwall_jobs.live.rows import KEPT
from tests.decisions.desk import CRAWLER, MINUTE, OTHER, now
from tests.jobs.erasure.searching import in_files
from tests.live.test_recent import add
from tests.rules.deployment import deployed


def test_the_live_job_forgets_earlier_requests_and_keeps_new_ones(
    spark, mysql_url, redis_url, tmp_path
):
    earlier = now() - MINUTE
    recent = Recent(spark, tmp_path, "topic", earlier)

    numbers = count()

    def take_in(*rows):
        names = ("client_key", "target", "time")
        add(
            spark,
            recent,
            *({**dict(zip(names, r, strict=True)), ONCE: next(numbers)} for r in rows),
        )

    with (
        deployed(mysql_url, redis_url) as site,
        closing(Scrubber(site.settings, recent)) as scrubber,
        closing(Database.at(site.settings.database_url())) as database,
    ):
        site.store.version()
        take_in((CRAWLER, "/gone", earlier), (OTHER, "/stays", earlier))
        scrubber.scrub()
        assert CRAWLER in in_files(tmp_path)
        known = known_as(Person.parse(Kind.ADDRESS, CRAWLER), site.settings)
        erasures.begin(database, known.digests, "address", "ann", "")
        scrubber.scrub()
        assert CRAWLER not in in_files(tmp_path)
        take_in((CRAWLER, "/resent", earlier), (CRAWLER, "/new", now() + MINUTE))
        scrubber.scrub()

    left = recent.read(recent.pieces).rows(KEPT).collect()
    assert sorted(row.target for row in left) == ["/new", "/stays"]
