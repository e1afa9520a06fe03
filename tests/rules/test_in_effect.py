"""A changed filter, by each route, in a stream that keeps running."""

from contextlib import closing, contextmanager

import pyarrow.parquet as pq
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import clean
from crawlwall.cleaning.masking import key_frame
from crawlwall.logs.parse import parse
from crawlwall.rules.feed import RuleFeed
from tests import rows
from tests.local_stack import LocalStack

PATHS = ("/imported", "/flagged", "/triggered", "/page")


@contextmanager
def running_stream(spark, settings, folder):
    """Gives a function that sends one request for each path, and says what became of them."""
    inbox, written = folder / "inbox", folder / "written"
    inbox.mkdir()
    key = key_frame(spark, rows.KEY)

    def on_batch(batch, number):
        rules, stamp = feed.poll()
        cleaned = clean(parse(batch, rows.COURSE), rules, key)
        stamped = cleaned.select("path", "outcome", F.lit(stamp).alias("rules"))
        stamped.write.parquet(str(written / str(number)))

    def send():
        number = len(list(inbox.iterdir()))
        (folder / "draft").write_text("\n".join(map(rows.message, PATHS)))
        (folder / "draft").rename(inbox / f"{number}.log")
        query.processAllAvailable()
        output = pq.read_table(written / str(number)).to_pylist()
        assert sorted(rows.column(output, "path")) == sorted(PATHS)
        [stamp] = set(rows.column(output, "rules"))
        return stamp, {row["path"] for row in output if row["outcome"] == "filtered"}

    stream = spark.readStream.text(str(inbox)).select(
        F.lit("stream").alias("source"),
        F.lit(0).alias("line"),
        F.col("value").alias("text"),
        F.lit(False).alias("too_long"),
    )
    writer = stream.writeStream.option("checkpointLocation", str(folder / "checkpoint"))
    with closing(RuleFeed.open(settings)) as feed:
        query = writer.foreachBatch(on_batch).start()
        try:
            yield send
        finally:
            query.stop()


def test_a_running_stream_follows_a_filter_changed_by_each_route(spark, site, tmp_path):
    stack = LocalStack(tmp_path / "home", **site.environment)
    with running_stream(spark, site.settings, tmp_path) as send:
        assert send() == ("v1", set())

        file = tmp_path / "rules.yaml"
        exported = stack.command("rules", "export").stdout
        added = "\nfilters:\n  - {name: imported, pattern: /imported}\n"
        file.write_text(exported.replace("\nfilters:\n", added))
        stack.command("rules", "import", file)
        assert send() == ("v2", {"/imported"})

        site.add_filter("flagged")
        assert send() == ("v2", {"/imported"})
        site.raise_flag()
        assert send() == ("v3", {"/imported", "/flagged"})
        assert site.flag == "false"

        site.add_filter("triggered", "/(")
        site.raise_flag()
        assert send() == ("v3", {"/imported", "/flagged"})

        site.sql("UPDATE filters SET pattern = '/triggered' WHERE name = 'triggered'")
        with stack.up():
            assert stack.run("crawlwall_rule_refresh", {}).state == "success"
        assert send() == ("v4", {"/imported", "/flagged", "/triggered"})

        stack.command("rules", "rollback", "v2")
        assert send() == ("v5", {"/imported"})
