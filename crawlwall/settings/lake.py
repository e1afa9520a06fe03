"""Settings of the lake."""

from crawlwall.settings.base import CoreSettings


class LakeSettings(CoreSettings):
    lake_url: str | None = None
    """A folder, or an `hdfs://` or `s3a://` URL. The default is `lake` in the home folder."""
