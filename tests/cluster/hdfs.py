"""A NameNode and a DataNode on loopback, with permissions on."""

from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from xml.sax.saxutils import escape

import pyspark
from py4j.protocol import Py4JJavaError

from crawlwall.jars import Jar, fetch
from crawlwall.jars.java import SERVICE_OPTIONS, java
from crawlwall.settings import LOOPBACK, Settings
from crawlwall_jobs.session import class_path
from tests.cluster.daemon import Daemon
from tests.services import free_ports

# Hadoop's servers, built to go with the two client jars of the same version.
SERVERS = Jar(
    "org.apache.hadoop:hadoop-client-minicluster:3.5.0",
    "06772d24529e59939915979b3edba204d367750ef7dc5120411f35221dd4818c",
)
USER = "crawlwall"
"""No superuser. It owns `/crawlwall`, and nothing else."""


class Hdfs:
    def __init__(self, folder):
        self.folder, self.conf, self.daemons = folder, folder / "conf", []
        self.root = f"hdfs://{LOOPBACK}:{free_ports().popitem()[1]}"
        self.url = f"{self.root}/{USER}"
        any_port = (
            "namenode.http-address",
            *(f"datanode.{a}address" for a in ("", "http.", "ipc.")),
        )
        properties = {
            "fs.defaultFS": self.root,
            "hadoop.tmp.dir": folder / "data",
            "dfs.replication": 1,
            "dfs.datanode.hostname": LOOPBACK,
            **{f"dfs.{name}": f"{LOOPBACK}:0" for name in any_port},
        }
        listed = "".join(
            f"<property><name>{name}</name><value>{escape(str(value))}</value></property>"
            for name, value in properties.items()
        )
        self.conf.mkdir()
        for name in ("core-site.xml", "hdfs-site.xml"):
            (self.conf / name).write_text(f"<configuration>{listed}</configuration>")

    @contextmanager
    def running(self, spark):
        self._server("namenode.NameNode", "-format", "-nonInteractive").finished()
        with ExitStack() as cleanup:
            for name in ("namenode.NameNode", "datanode.DataNode"):
                self.daemons.append(self._server(name))
                cleanup.callback(self.daemons[-1].kill)
            own = spark._jvm.org.apache.hadoop.fs.Path(self.url)
            files = own.getFileSystem(spark._jsc.hadoopConfiguration())

            def has_room():
                with suppress(Py4JJavaError):
                    return files.getStatus().getCapacity()

            names, blocks = self.daemons
            names.until(lambda: blocks.ended or has_room())
            assert not blocks.ended, blocks.said[-3000:]
            files.mkdirs(own)
            files.setOwner(own, USER, USER)
            yield self

    def _server(self, name, *arguments):
        [servers] = fetch([SERVERS], Settings())
        spark = Path(pyspark.__file__).with_name("jars")
        libraries = f"{self.conf}:{servers}:{class_path(Settings())}:{spark}/*"
        options = (*SERVICE_OPTIONS, "-Xmx400m", "--add-opens=java.base/java.lang=ALL-UNNAMED")
        main = f"org.apache.hadoop.hdfs.server.{name}"
        return Daemon(
            self.folder / name, [java(), *options, "-cp", libraries, main, *arguments], {}
        )
