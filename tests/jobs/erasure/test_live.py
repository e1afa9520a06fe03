from contextlib import closing

from crawlwall.lake import erasures
from crawlwall.rules.store.database import Database
from crawlwall_jobs.erasure.live import Scrubber
from crawlwall_jobs.erasure.names import known_as
from crawlwall_jobs.erasure.person import Kind, Person
from crawlwall_jobs.live.recent import Recent
from tests.decisions.desk import CRAWLER, MINUTE, OTHER, now
from tests.jobs.erasure.searching import in_files
from tests.rules.deployment import deployed


def test_the_live_job_forgets_earlier_requests_and_keeps_new_ones(
    spark, mysql_url, redis_url, tmp_path
):
    earlier = now() - MINUTE
    recent = Recent(spark, tmp_path, "topic", earlier)

    def add(*rows):
        given = spark.createDataFrame(rows, "client_key string, target string, time timestamp")
        whole = given.unionByName(recent.read([]), allowMissingColumns=True)
        recent.add(recent.write(whole), len(rows), now(), now())

    with (
        deployed(mysql_url, redis_url) as site,
        closing(Scrubber(site.settings, recent)) as scrubber,
        closing(Database.at(site.settings.database_url())) as database,
    ):
        site.store.version()
        add((CRAWLER, "/gone", earlier), (OTHER, "/stays", earlier))
        scrubber.scrub()
        assert CRAWLER in in_files(tmp_path)
        known = known_as(Person.parse(Kind.ADDRESS, CRAWLER), site.settings)
        erasures.begin(database, known.digests, "address", "ann", "")
        scrubber.scrub()
        assert CRAWLER not in in_files(tmp_path)
        add((CRAWLER, "/resent", earlier), (CRAWLER, "/new", now() + MINUTE))
        scrubber.scrub()

    assert sorted(row.target for row in recent.read(recent.pieces).collect()) == ["/new", "/stays"]
