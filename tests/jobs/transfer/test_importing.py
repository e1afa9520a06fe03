import hashlib
import threading
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from pyspark.sql import functions as F
from sqlalchemy import make_url

from crawlwall.cleaning.masking import token
from crawlwall.lake import erasures, naming
from crawlwall.lake.imported import KEY, imported, imported_tables
from crawlwall.lake.lake import Lake
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.imports import Import
from crawlwall.rules.files import load_preset
from crawlwall.rules.store.database import Database
from crawlwall_edge.options import BundleOptions
from crawlwall_jobs.transfer import reading
from crawlwall_jobs.transfer.columns import Field
from crawlwall_jobs.transfer.recipe import Recipe
from tests.rows import COURSE, cleaned, message

VALUES = {
    "big": ("BIGINT UNSIGNED", "18446744073709551615", Decimal(2**64 - 1)),
    "small": ("INT(12) UNSIGNED ZEROFILL", "4294967295", 2**32 - 1),
    "flag": ("TINYINT(1)", "-7", -7),
    "price": ("DECIMAL(20,4)", "-1234567890123456.7891", Decimal("-1234567890123456.7891")),
    "huge": ("DECIMAL(65,2)", "13800138000.10", "13800138000.10"),
    "single": ("FLOAT", "16777216", 16777216.0),
    "twice": ("DOUBLE", "0.1e-300", 1e-301),
    "bits": ("BIT(64)", "0xFFFFFFFFFFFFFFFF", Decimal(2**64 - 1)),
    "built": ("YEAR", "2024", 2024),
    "local": ("DATETIME(6)", "'2026-07-01 02:00:00.000001'", datetime(2026, 7, 1, 0, 0, 0, 1, UTC)),
    "stamp": ("TIMESTAMP NULL", "FROM_UNIXTIME(86400)", datetime(1970, 1, 2, tzinfo=UTC)),
    "early": ("DATE", "'1000-01-01'", date(1000, 1, 1)),
    "never": ("DATETIME", "'0000-00-00 00:00:00'", None),
    "vague": ("DATE", "'2026-03-00'", None),
    "lasting": ("TIME", "'-838:59:59'", "-838:59:59"),
    "raw": ("VARBINARY(9)", "0x00FF", b"\0\xff"),
    "latin": ("VARCHAR(9) CHARACTER SET latin1", "'café '", "café "),
    "wide": ("TEXT CHARACTER SET utf8mb4", "'广州😀'", "广州😀"),
    "choice": ("ENUM('paid', 'open')", "'open'", "open"),
}


def by(key, rows, value):
    found = {row[key]: row[value] for row in rows}
    assert len(found) == len(rows)
    return found


def test_every_kind_of_value_arrives_as_it_is(ends):
    columns = ", ".join(f"`{name}` {kind}" for name, (kind, _, _) in VALUES.items())
    ends.sql(f"CREATE TABLE kinds (id BIGINT UNSIGNED PRIMARY KEY, {columns})")
    ends.sql(f"INSERT INTO kinds VALUES (0, {', '.join(sql for _, sql, _ in VALUES.values())})")
    ends.sql("INSERT INTO kinds (id) VALUES (18446744073709551615)")
    said = ends.copy("kinds", keep=["id", *VALUES], time_zone="Europe/Berlin", splits=3)
    full, empty = sorted(ends.rows("kinds"), key=lambda row: row["id"])
    assert {name: full[name] for name in VALUES} == {
        n: value for n, (_, _, value) in VALUES.items()
    }
    assert {empty[name] for name in VALUES} == {None}
    assert said == "imported_kinds: checked and stored all 2 rows."


def test_columns_are_tokens_unless_kept_and_those_join_with_requests(ends):
    phone, user = "13800138000", "ann-77"
    ends.sql(
        "CREATE TABLE people (phone BIGINT PRIMARY KEY, spelt TEXT, login TEXT, born DATE, "
        "blank TEXT, remark TEXT, ip TEXT)"
    )
    ends.sql(
        f"INSERT INTO people VALUES ({phone}, '+86 138 0013 8000', '{user}', '1990-05-17', '', "
        f"'call {phone}', '2001:DB8:0::1'), (5, '', '', 0, '', '', 'Ann Example')"
    )
    ends.copy("people", keep=["remark"], addresses=["ip"], cookies=["login"])
    key = BundleOptions.of(ends.settings).cookie_key.get_secret_value()
    body = f'json={{"mobile":"{phone}"}}'
    cookies = (user, hashlib.sha1(f"{key}{user}".encode()).hexdigest()[:16])
    lines = [message(body=body, cookie=f"userId4logCookie={each}") for each in cookies]
    masking = ends.settings.key_for_masking()
    plain, hashed = cleaned(lines, load_preset("airline"), COURSE, key=masking)

    nobody, ann = sorted(ends.rows("people"), key=lambda row: row["remark"])
    contact = plain["fields"]["contact"]
    assert (ann["phone"], ann["spelt"], ann["remark"]) == (contact, contact, f"call {contact}")
    assert (ann["login"], ann["login_in_events"]) == (plain["user"], hashed["user"])
    assert (ann["born"][0], ann["ip"], ann["ip_key"]) == ("~", "2001:db8::1", "2001:db8::/64")
    assert {nobody[name] for name in ("spelt", "login", "born", "blank", "ip")} == {None}
    assert imported("people") in imported_tables(ends.lake)
    described = [path.read_text() for path in ends.folder.rglob("*.json")]
    assert described
    assert not any(phone in text for text in described)


def test_no_plan_shows_a_password_a_key_or_a_value(ends, spark):
    ends.sql("CREATE TABLE phones (phone BIGINT PRIMARY KEY)")
    ends.sql("INSERT INTO phones VALUES (13800138000), (13900139000)")
    recipe = Recipe.of(
        Import(connection="shop", table="phones", cookies=["phone"]), ends.server, ends.settings
    )
    read = recipe.reading(ends.server, reading.splits(ends.server, recipe.table, "TRUE", 2))
    frame = recipe.rows(read, reading.texts(spark, read))
    execution = frame._jdf.queryExecution()
    plans = (execution.logical(), execution.optimizedPlan(), execution.sparkPlan())
    shown = "".join(plan.treeString() for plan in plans)
    secrets = (
        make_url(ends.shop.settings.database_url()).password,
        ends.settings.key_for_masking().decode(),
        BundleOptions.of(ends.settings).cookie_key.get_secret_value(),
    )
    assert "`phones`" in shown
    assert not any(text in shown for text in (*secrets, "13850138"))


def test_names_stay_names_and_mistakes_are_told(ends):
    table, column = "a`; DROP TABLE t -- %s :x?", "Odd` 'name'?"
    quoted = [f"`{name.replace('`', '``')}`" for name in (table, column)]
    ends.sql(f"CREATE TABLE {quoted[0]} ({quoted[1]} INT, note TEXT)")
    ends.sql(f"INSERT INTO {quoted[0]} VALUES (3, NULL), (3, NULL)")
    ends.copy(table, name="odd", keep=[column])
    assert ends.rows("odd") == [{"odd___name__": 3, "note": None}] * 2

    ends.sql("CREATE TABLE plain (id INT PRIMARY KEY, note TEXT, `A b` INT, a_b INT)")
    ends.sql("CREATE TABLE noted (id INT PRIMARY KEY, note TEXT)")
    for wanted, cause in [
        ({"table": "noted WHERE 1", "name": "x"}, "the shop has no table"),
        ({"table": "noted", "keep": ["(SELECT 1)"]}, "has no column '.SELECT 1.'; it has id, note"),
        ({"table": "noted", "changed": "note"}, "takes a time or a whole number"),
        ({"table": "noted", "addresses": ["id"]}, "takes columns of text"),
        ({"table": "noted", "name": "odd"}, "Give another `name`"),
        ({"table": "plain"}, "cannot have a column a_b"),
        ({"table": table, "name": "odd", "changed": column}, "has no primary key"),
    ]:
        with pytest.raises(UsageError, match=cause):
            ends.copy(**wanted)


def test_a_datetime_needs_its_zone_unless_the_server_is_in_utc(ends):
    ends.sql("CREATE TABLE zoneless (made DATETIME)")
    server = ends.server

    class InChina:
        describe = server.describe

        def one(self, statement):
            return server.one(statement.replace("@@global.time_zone", "'+08:00'"))

    wanted = Import(connection="shop", table="zoneless", keep=["made"])
    with pytest.raises(UsageError, match=r"the server's is \+08:00"):
        Recipe.of(wanted, InChina(), ends.settings)


def test_an_increment_takes_changes_ties_late_commits_and_deletions_even_when_retried(
    ends, monkeypatch
):
    def copy():
        said = ends.copy("orders", keep=["id", "state"], changed="changed")
        truth = dict(ends.sql("SELECT id, state FROM orders"))
        assert by("id", ends.rows("orders"), "state") == truth
        return said

    ends.sql("CREATE TABLE orders (id SERIAL PRIMARY KEY, state TEXT, changed TIMESTAMP NULL)")
    ends.sql("INSERT INTO orders SELECT seq, 'open', '2026-01-01' FROM seq_1_to_50")
    ends.sql(
        "INSERT INTO orders VALUES (51, 'open', '2026-02-01 12:00'), (52, 'open', '2037-01-01')"
    )
    assert "all 52 rows" in copy()

    ends.sql("UPDATE orders SET state = 'paid', changed = '2026-02-02' WHERE id = 1")
    ends.sql("UPDATE orders SET state = 'tied' WHERE id = 51")
    ends.sql(
        "INSERT INTO orders VALUES (53, 'late', '2026-02-01 11:00'), (54, '-', NULL), (55, '-', 0)"
    )
    ends.sql("DELETE FROM orders WHERE id = 2")
    with monkeypatch.context() as patch:
        patch.setattr(Lake, "publish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            copy()
    assert len(ends.rows("orders")) == 54
    assert "6 recent rows" in copy()

    ends.sql("INSERT INTO orders VALUES (2, 'restored', '2020-01-01')")
    assert "all 55 rows" in copy()


def test_a_table_that_is_written_to_meanwhile_passes_its_checks_and_is_caught_up(ends):
    ends.sql("CREATE TABLE busy (id VARCHAR(9) PRIMARY KEY, amount INT, version BIGINT)")
    ends.sql("INSERT INTO busy SELECT seq, seq, seq * 100 FROM seq_1_to_3000")
    stop, versions = threading.Event(), iter(range(300_001, 10**9))

    def write():
        while not stop.wait(0.005):
            n = next(versions)
            ends.sql(f"REPLACE INTO busy VALUES ({n * 37 % 4000}, {n}, {n})")

    wanted = {"keep": ["id", "amount"], "changed": "version"}
    writer = threading.Thread(target=write)
    writer.start()
    try:
        ends.copy("busy", **wanted)
    finally:
        stop.set()
        writer.join()
    assert next(versions) > 300_010
    assert "recent rows" in ends.copy("busy", **wanted, deletions=False)
    assert by("id", ends.rows("busy"), "amount") == dict(ends.sql("SELECT id, amount FROM busy"))


def test_rows_that_do_not_match_the_servers_totals_never_show(ends, monkeypatch):
    ends.sql("CREATE TABLE sums (id SERIAL PRIMARY KEY, amount DECIMAL(9,2), note TEXT)")
    ends.copy("sums", keep=["amount"], splits=1)
    ends.sql("INSERT INTO sums VALUES (1, 1.25, 'a'), (2, 2.50, 'b')")
    texts = reading.texts
    faults = {
        "count of rows": (reading, "texts", lambda *given: texts(*given).limit(1)),
        "checksum": (Field, "text", property(lambda _: "CONCAT(RAND())")),
        "sum of amount": (Field, "typed", lambda _, text, zone: F.floor(text.cast("double"))),
    }
    for name, fault in faults.items():
        with monkeypatch.context() as patch:
            patch.setattr(*fault)
            with pytest.raises(CrawlwallError, match=f"the {name} in a split of sums"):
                ends.copy("sums", keep=["amount"] * (name != "checksum"), splits=1)
    assert ends.rows("sums") == []


def test_a_column_that_is_no_longer_kept_is_masked_in_every_row(ends):
    ends.sql("CREATE TABLE names (id SERIAL PRIMARY KEY, name TEXT)")
    ends.sql("INSERT INTO names VALUES (1, 'Ann'), (90000, 'Bo')")
    ends.copy("names", keep=["name"], changed="id", splits=1)
    ends.copy("names", changed="id", splits=1)
    assert [row["name"][0] for row in ends.rows("names")] == ["~", "~"]
    assert len(by(KEY, ends.rows("names"), "id")) == 2


def test_an_erased_person_does_not_come_back_with_the_next_import(ends, spark):
    ends.sql("CREATE TABLE buyers (id SERIAL PRIMARY KEY, mail TEXT)")
    ends.sql("INSERT INTO buyers VALUES (1, 'Ann@example.com'), (2, 'bo@example.com')")
    key = ends.settings.key_for_masking()
    digest = naming.digest(token("ann@example.com", key), key)
    with closing(Database.at(ends.settings.database_url())) as database:
        erasures.begin(database, [digest], "contact", "ann", "")
    wanted = {"keep": ["id"], "changed": "id", "splits": 1}
    assert ends.copy("buyers", **wanted).endswith("2 rows, but for 1 of erased people.")
    assert "recent rows" in ends.copy("buyers", **wanted)
    assert [row["id"] for row in ends.rows("buyers")] == [2]
