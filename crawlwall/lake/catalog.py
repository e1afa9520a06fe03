"""Where the lake is, and how Spark reaches its catalog in MySQL."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import make_url

from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings

CATALOG = "crawlwall"
"""Spark's name for it, which Iceberg also stores in each of the catalog's rows."""
NAMESPACE = "lake"

_NO = ("false", "no", "off", "0", "none", "")


def location(settings: Settings) -> str:
    given = (settings.lake_url or "lake").removeprefix("file://")
    if "://" in given:
        return given.rstrip("/")
    return f"file:{(settings.home / Path(given).expanduser()).absolute()}"


def jdbc_login(database_url: str, scratch: Path) -> tuple[str, dict[str, str]]:
    """`host:port` and the driver's options. `scratch` is for the driver's own files."""
    url = make_url(database_url)
    host = f"[{url.host}]" if ":" in str(url.host) else url.host
    query = {name: values[-1] for name, values in url.normalized_query.items()}
    return f"{host}:{url.port or 3306}", {
        "user": url.username or "",
        "password": url.password or "",
        "database": url.database or "",
        "connectTimeout": "10000",
        "socketTimeout": "120000",
        "allowLocalInfile": "false",
        **_tls(query, scratch),
    }


def catalog_conf(settings: Settings, scratch: Path) -> dict[str, str]:
    """For a running session, since it holds passwords."""
    server, driver = jdbc_login(settings.database_url(), scratch)
    # Migrations make these. Iceberg would take another database's tables for ours.
    driver |= {"init-catalog-tables": "false", "schema-version": "V1"}
    options = {
        "type": "jdbc",
        "uri": f"jdbc:mariadb://{server}/",
        "warehouse": location(settings),
        "default-namespace": NAMESPACE,
        "cache-enabled": "false",
        # Iceberg cannot plan a read on the session's own, which goes without checksum files.
        "hadoop.fs.file.impl": "org.apache.hadoop.fs.LocalFileSystem",
        "hadoop.fs.file.impl.disable.cache": "true",
        **{f"jdbc.{name}": value for name, value in driver.items()},
    }
    prefix = f"spark.sql.catalog.{CATALOG}"
    return {
        prefix: "org.apache.iceberg.spark.SparkCatalog",
        **{f"{prefix}.{name}": value for name, value in options.items()},
    }


def _tls(query: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """PyMySQL's options in the words of MariaDB's JDBC driver, and never weaker."""
    given = {name[4:]: value for name, value in query.items() if name.startswith("ssl_")}
    is_on = {name: value.lower() not in _NO for name, value in given.items()}
    if is_on.pop("disabled", False) or not given.keys() - {"disabled"}:
        return {"sslMode": "disable"}
    authorities = [Path(given["ca"])] if "ca" in given else []
    if "capath" in given:
        authorities += sorted(Path(given["capath"]).glob("*.[0-9]"))
    options = {"sslMode": "trust"}
    if given.keys() & {"ca", "capath"} or is_on.get("verify_cert") or is_on.get("verify_identity"):
        by_name = is_on.get("verify_identity") or is_on.get("check_hostname", True)
        options["sslMode"] = "verify-full" if by_name else "verify-ca"
    if authorities:
        trusted = scratch / "authorities.pem"
        trusted.write_bytes(b"\n".join(path.read_bytes() for path in authorities))
        options["serverSslCert"] = str(trusted)
    if "cert" in given:
        options |= _key_store(given, scratch / "client.p12")
    return options


def _key_store(given: Mapping[str, str], path: Path) -> dict[str, str]:
    """The driver reads a client's key only from a key store."""
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.serialization import pkcs12

    password = secrets.token_hex()
    try:
        certificate, *chain = x509.load_pem_x509_certificates(Path(given["cert"]).read_bytes())
        key = serialization.load_pem_private_key(
            Path(given.get("key", given["cert"])).read_bytes(),
            given.get("key_password", "").encode() or None,
        )
        lock = serialization.BestAvailableEncryption(password.encode())
        path.write_bytes(
            pkcs12.serialize_key_and_certificates(b"client", key, certificate, chain, lock)  # type: ignore[arg-type]
        )
    except TypeError, ValueError:
        raise UsageError("mysql_url: ssl_cert and ssl_key are not a PEM pair") from None
    return {"keyStore": str(path), "keyStorePassword": password, "keyStoreType": "PKCS12"}
