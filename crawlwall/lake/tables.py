"""The lake's tables, as format 1 creates them. Later columns are added by the first write."""

from dataclasses import dataclass

FORMAT = 1
"""Raised only by a change that an earlier Crawlwall could not write beside."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: str
    partitioning: str
    dated_by: str
    """The time that retention counts from."""
    retention: str
    """The name of the setting."""


# Not partitioned or expired by a request's own time, which is whatever some clock said.
_STORED = (
    "batch bigint, stored_at timestamp, source string, "
    "topic string, partition int, offset bigint, received timestamp"
)

REQUESTS = Table(
    "requests",
    "time timestamp, site string, client string, host string, method string, target string, "
    "protocol string, status int, bytes bigint, referer string, user_agent string, "
    "request_id string, server string, connections int, action string, duration_ms int, "
    "response_type string, browser_headers string, shield string, client_key string, "
    "group_key string, path string, direct boolean, critical boolean, trap boolean, "
    "known_offender boolean, session string, "
    "user string, tags map<string,string>, fields map<string,string>, filtered boolean, "
    f"rule_set string, fingerprint bigint, {_STORED}",
    "days(stored_at)",
    "stored_at",
    "lake_retention",
)
QUARANTINE = Table(
    "quarantine",
    f"reason string, text string, {_STORED}",
    "days(stored_at)",
    "stored_at",
    "lake_quarantine_retention",
)
INDICATORS = Table(
    "indicators",
    "site string, scope string, key string, window_ms bigint, window_start timestamp, "
    "window_end timestamp",
    "scope, window_ms, window_start",
    "window_end",
    "lake_retention",
)
HISTORY = Table(
    "history",
    "site string, period_start timestamp, topic string, key string, seen bigint, hits bigint",
    "period_start",
    "period_start",
    "lake_retention",
)
DECISIONS = Table(
    "decisions",
    "reference string, site string, scope string, key string, action string, "
    "state string, origin string, decided_at timestamp, until timestamp, repeats int, "
    "policy string, rule_set string, reason string, author string, score bigint, "
    "threshold bigint, window_start timestamp, window_end timestamp, found_at timestamp, "
    "evidence array<struct<indicator:string,value:bigint,comparison:string,limit:bigint,"
    "weight:bigint>>, change bigint",
    "months(decided_at)",
    "until",
    "lake_record_retention",
)

TABLES = (REQUESTS, QUARANTINE, INDICATORS, HISTORY, DECISIONS)
