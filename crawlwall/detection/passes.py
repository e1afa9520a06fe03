"""What the clients of decided groups did: who loads assets, and who passes a challenge."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.detection.conditions import ASSET, JUDGED
from crawlwall.model.policies import Action

PASSED = "passed"
"""The action of a request that a pass let through."""


def like_people(requests: DataFrame, groups: DataFrame, most: int) -> DataFrame:
    """`site`, `client_key` and `seen`: when each client with a group's agent last loaded an asset.

    `groups` has `site` and `group_key`. Of a site's clients, the `most` recent are kept.
    """
    # The key was made before masking, so the stored agent cannot be held against it.
    agents = _in(requests, groups).select("site", _agent()).distinct()
    assets = requests.where(_loaded_asset()).select("site", "client_key", "time", _agent())
    seen = (
        assets.join(F.broadcast(agents), ["site", "agent"], "left_semi")
        .groupBy("site", "client_key")
        .agg(F.max("time").alias("seen"))
    )
    place = F.row_number().over(Window.partitionBy("site").orderBy(F.desc("seen"), "client_key"))
    return seen.withColumn("place", place).where(F.col("place") <= most).drop("place")


def pass_rates(requests: DataFrame, groups: DataFrame) -> DataFrame:
    """For each `reference`: the clients `challenged`, those who `passed`, and of them the `people`.

    `groups` has `reference`, `site`, `group_key` and `decided_at`. People loaded an asset too.
    """
    time, action = F.col("time"), F.col("action")
    challenged = (
        _in(requests.where(action == Action.CHALLENGE.value), groups)
        .where(time >= F.col("decided_at"))
        .groupBy("reference", "site", "client_key", _agent())
        .agg(F.min("time").alias("since"))
    )
    signs = requests.where((action == PASSED) | _loaded_asset()).select(
        "site", "client_key", _agent(), "time", "action", _loaded_asset().alias("asset")
    )
    later = time >= F.col("since")
    clients = (
        challenged.join(signs, ["site", "client_key", "agent"], "left")
        .groupBy("reference", "client_key")
        .agg(
            F.bool_or(later & (action == PASSED)).alias("passed"),
            F.bool_or(later & F.col("asset")).alias("asset"),
        )
    )
    return clients.groupBy("reference").agg(
        F.count("*").alias("challenged"),
        F.count_if("passed").alias("passed"),
        F.count_if(F.col("passed") & F.col("asset")).alias("people"),
    )


def _in(requests: DataFrame, groups: DataFrame) -> DataFrame:
    return requests.join(F.broadcast(groups), ["site", "group_key"], "inner")


def _loaded_asset() -> Column:
    return F.expr(f"{ASSET} and {JUDGED}")


def _agent() -> Column:
    return F.coalesce("user_agent", F.lit("")).alias("agent")
