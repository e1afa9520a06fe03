from crawlwall.cleaning.duplicates import identity, is_copy
from crawlwall.logs.formats.combined import Combined
from crawlwall.logs.formats.events import Events
from tests.cleaning.test_clean import ingress
from tests.rows import cleaned_batch, event

INGRESS = Combined("ingress-nginx")


def copies(spark, lines, layout):
    rows = cleaned_batch(lines, layout=layout).drop_nulls("request_id")
    rows = rows.with_columns(identity=identity(rows))
    frame = spark.createDataFrame(
        rows["request_id", "identity", "source", "action", "line"].to_arrow()
    )
    flagged = frame.withColumn("is_copy", is_copy("identity", "line")).where("is_copy")
    return sorted(row.line for row in flagged.collect())


def test_only_the_same_request_under_the_same_id_is_a_duplicate(spark):
    lines = [*[ingress("a" * 32)] * 2, ingress("a" * 32, "/b"), ingress("b" * 32)]

    assert copies(spark, [*lines, *[ingress("-")] * 2], INGRESS) == [2]


def test_a_flood_cannot_hide_under_one_id(spark):
    assert copies(spark, [ingress("a" * 32)] * 50, INGRESS) == []


def test_an_event_is_one_request_however_often_it_is_resent(spark):
    assert copies(spark, [event()] * 9, Events()) == list(range(2, 10))
