"""The catalog on a MariaDB that takes only TLS with a client's certificate."""

import subprocess
from dataclasses import replace

import pytest
from py4j.protocol import Py4JJavaError
from pydantic import SecretStr, ValidationError
from sqlalchemy import create_engine

from crawlwall.lake.catalog import catalog_conf
from crawlwall.lake.lake import open_lake
from crawlwall.lake.tables import QUARANTINE
from crawlwall.settings import Settings
from crawlwall_cli.stack.mysql import MySql
from tests.services import running


def certify(folder, name, *options):
    """Its own authority."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout"]
    command = ["openssl", "req", "-x509", *key, f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run([*command, "-subj", f"/CN={name}", *options], cwd=folder, capture_output=True)


def test_tls_options_reach_the_jdbc_driver(spark, tmp_path, monkeypatch):
    certify(tmp_path, "server", "-addext", "subjectAltName=DNS:db.example")
    certify(tmp_path, "client")
    files = {"cert": "server.pem", "key": "server.key", "ca": "client.pem"}

    class WithTls(MySql):
        def programs(self):
            (program,) = super().programs()
            options = [f"--ssl-{option}={tmp_path / name}" for option, name in files.items()]
            return [replace(program, command=[*program.command, *options])]

    def reads(options):
        url = f"mysql://crawlwall:a%26b%3Bc@127.0.0.1:{settings.mysql_port}/crawlwall?{options}"
        try:
            with open_lake(
                spark, settings.model_copy(update={"mysql_url": SecretStr(url)})
            ) as lake:
                return lake.read(QUARANTINE).count() == 0
        except Py4JJavaError as error:
            return str(error)

    ours = f"ssl_cert={tmp_path}/client.pem&ssl_key={tmp_path}/client.key"
    trusting, any_name = f"ssl_ca={tmp_path}/server.pem", "ssl_check_hostname=false"
    with running(tmp_path / "home", WithTls) as settings:
        engine = create_engine(settings.database_url())
        with engine.begin() as connection:
            account = "crawlwall@'127.0.0.1' IDENTIFIED BY 'a&b;c'"
            connection.exec_driver_sql(f"ALTER USER {account} REQUIRE X509")
        engine.dispose()

        assert reads(f"{ours}&{trusting}&{any_name}") is True
        # Python's driver would refuse these first.
        monkeypatch.setattr("crawlwall.lake.lake.prepare_store", lambda _: None)
        assert "Access denied" in reads(f"{trusting}&{any_name}")
        assert "hostname" in reads(f"{ours}&{trusting}")
        assert "certific" in reads(f"{ours}&ssl_ca={tmp_path}/client.pem&{any_name}")


@pytest.mark.parametrize(
    ("given", "place"),
    [
        (None, "file:/home/c/lake"),
        ("data", "file:/home/c/data"),
        ("file:///srv/lake/", "file:/srv/lake"),
        ("hdfs://name:8020/lake/", "hdfs://name:8020/lake"),
    ],
)
def test_the_lake_is_in_the_same_place_from_any_folder(given, place, tmp_path):
    settings = Settings(home="/home/c", mysql_url="mysql://u:p@[::1]/db", lake_url=given)

    conf = catalog_conf(settings, tmp_path)

    assert conf["spark.sql.catalog.crawlwall.warehouse"] == place
    assert conf["spark.sql.catalog.crawlwall.uri"] == "jdbc:mariadb://[::1]:3306/"


@pytest.mark.parametrize(
    "wrong",
    [
        {"lake_url": "s3a://key:secret@bucket/lake"},
        {"lake_url": "https://lake.example"},
        {"lake_retention": "30m"},
        {"lake_retention": "30"},
        {"lake_routes": {"step=query": "a topic"}},
    ],
)
def test_a_setting_that_would_leak_or_lose_data_is_refused(wrong):
    with pytest.raises(ValidationError):
        Settings(**wrong)
