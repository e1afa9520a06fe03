import polars as pl

from crawlwall.cleaning.profile import Census, server_loads, source_profiles
from crawlwall.logs.formats.combined import Combined
from crawlwall.model.lines import Reason
from crawlwall.model.quality import SourceProfile
from crawlwall.rules.files import load_preset
from tests.rows import COURSE, at, cleaned, cleaned_batch, cleaned_frame, combined, message


def ingress(request_id, target="/"):
    return f"{combined(target)} 89 0.001 [web-80] [] 10.0.0.5:80 59 0.0 200 {request_id}"


def test_a_host_or_an_id_that_a_visitor_chose_is_masked_too():
    line = f"13800138000.example {ingress('jo.doe@mail.example')}"

    [row] = cleaned([line], layout=Combined("ingress-nginx", True))

    assert row["site"] == row["host"]
    assert row["site"].endswith("~.example")
    assert row["request_id"].startswith("~")


def test_the_profile_counts_what_was_stored_and_notices_what_is_wrong_with_it():
    lines = [
        combined(),
        combined("/a.css", client="10.0.0.1", second=-60),
        "",
        "junk",
        combined(second=7200),
    ]
    stored = cleaned_batch(lines, load_preset("web"))
    damaged = stored.with_columns(
        pl.col("user_agent", "site").replace({"Firefox": "13800138000", "default": None})
    )
    surveyed = [SourceProfile(source="test.log", format="combined", lines=5)]
    census = Census.of_files(surveyed, at(0))

    ([profile], shielded), ([bad], _) = (
        source_profiles(census.total(map(census.count, lines.iter_slices(2))), surveyed)
        for lines in (stored, damaged)
    )

    assert (profile.kept, profile.filtered, profile.skipped) == (2, 1, 1)
    assert profile.rejects == {Reason.UNRECOGNISED: 1}
    assert (profile.first, profile.last, profile.future) == (at(-60), at(7200), 1)
    assert shielded == {"private": 1}
    assert (profile.unmasked, profile.incomplete) == (0, 0)
    assert (bad.unmasked, bad.incomplete) == (3, 3)


def test_servers_are_counted_before_filtering(spark):
    lines = [
        message(connections="9"),
        message("/a.css", connections="4"),
        message(server="192.0.2.11"),
    ]

    loads = server_loads(
        cleaned_frame(spark, lines, load_preset("airline"), COURSE).localCheckpoint()
    )

    assert [tuple(dict(load).values()) for load in loads] == [
        ("192.0.2.10", 2, 9),
        ("192.0.2.11", 1, 3),
    ]
