"""The demo: nginx with Crawlwall's bundle in front of a booking site, and simulated visitors."""

import os
import shutil
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.settings import LOOPBACK
from crawlwall_cli import demo
from crawlwall_cli.demo.connection import IDENTITY_HOST, connect, identity
from crawlwall_cli.simulator.site import HOST
from crawlwall_cli.stack.flume import Flume
from crawlwall_cli.stack.service import Program, Service, find_program, write_private

if TYPE_CHECKING:
    from crawlwall_edge.bundle import BundleOptions

_FILES = Path(demo.__file__).parent
_PACKAGES = "nginx libnginx-mod-http-lua lua-nginx-redis lua-cjson"
_LUA_MODULES = [
    Path("/usr/lib/nginx/modules", name)
    for name in ("ndk_http_module.so", "ngx_http_lua_module.so")
]
_FLUME_POSITIONS = "state/positions/events.json"
_CRAWLER = "203.0.113.7"
"""Kept for documentation, so it is nobody's; and not private, so it can be decided on."""

# nginx overwrites its environment, by which `down` knows the stack's processes. A shell keeps it.
_UNDER_A_SHELL = ("/bin/sh", "-c", '"$@" & trap "kill $!; wait" TERM; wait $!', "sh")


class Site(Service):
    name = "site"

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.settings.site_port}"

    @property
    def ports(self) -> dict[str, int]:
        return {"site_port": self.settings.site_port}

    def programs(self) -> list[Program]:
        nginx = find_program("nginx", _PACKAGES)
        if not all(map(Path.exists, _LUA_MODULES)):
            raise CrawlwallError(
                f"the demo needs Debian's or Ubuntu's nginx: sudo apt-get install {_PACKAGES}"
            )
        # Now, so that a home folder that nginx cannot use is refused before anything starts.
        self._bundle_options()
        # Relative, since nginx would take a $ in the folder's name for a variable.
        server = [*_UNDER_A_SHELL, nginx, "-p", "./", "-c", "nginx.conf"]
        # From this process, whose settings need not be in a variable or a file.
        environment = {
            "CRAWLWALL_HOME": str(self.settings.home),
            "CRAWLWALL_SITE_PORT": str(self.settings.site_port),
            "CRAWLWALL_DEMO_RATE": str(self.settings.demo_rate),
        }
        visitors = [sys.executable, "-P", "-m", f"{demo.__name__}.visitors"]
        programs = [Program(self.name, server, self.folder)]
        if self.settings.demo_rate:
            programs.append(Program("visitors", visitors, self.folder, environment))
        return programs

    def prepare(self) -> None:
        from jinja2 import StrictUndefined, Template

        from crawlwall_edge.bundle import INCLUDE, write_bundle

        options = self._bundle_options()
        options.events.mkdir(mode=0o700, exist_ok=True)
        write_bundle(self.folder / "bundle", options)
        shutil.rmtree(self.folder / "www", ignore_errors=True)
        shutil.copytree(_FILES / "www", self.folder / "www")
        shutil.copyfile(_FILES / "site.conf", self.folder / "site.conf")
        source = (_FILES / "nginx.conf").read_text("utf-8")
        template = Template(source, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
        text = template.render(
            modules=_LUA_MODULES,
            as_root=os.geteuid() == 0,
            bundle_include=INCLUDE,
            address=f"{LOOPBACK}:{self.settings.site_port}",
            host=HOST,
            identity_host=IDENTITY_HOST,
            identity=identity(self.settings),
        )
        write_private(self.folder / "nginx.conf", text)

    def _bundle_options(self) -> BundleOptions:
        from crawlwall_edge.bundle import BundleOptions

        home = self.settings.home.absolute()
        try:
            return BundleOptions.of(
                self.settings,
                events=home / "events",
                flume_positions=Flume(self.settings).folder.absolute() / _FLUME_POSITIONS,
                body_paths=("/B2C40/.*",),
            )
        except ValidationError as error:
            why = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise UsageError(f"nginx cannot use {home}. In CRAWLWALL_HOME, {why}") from None

    def problem(self, timeout: float) -> str | None:
        try:
            connect(self.settings, timeout).close()
        except CrawlwallError as error:
            return str(error)
        return None

    def after_start(self) -> None:
        """Enforce on this site, only the first time: after that the mode is the user's."""
        from crawlwall.decisions.ledger import Ledger
        from crawlwall.decisions.switching import enforce

        done = self.folder / "enforced"
        if not done.exists():
            with closing(Ledger.open(self.settings)) as ledger:
                enforce(ledger, HOST, author="demo", why="the demo site's first start")
            done.touch()

    def welcome(self) -> list[str]:
        """What to try first. The indented lines are for a shell."""
        quiet = "-s --noproxy '*' -o /dev/null -w '%{http_code} '"
        curl = f"curl {quiet} -H 'X-Forwarded-For: {_CRAWLER}'"
        return [
            f"The demo site is at {self.url}",
            "Play a crawler. Soon after its hundredth page, 200 turns into 429:",
            f"  for n in $(seq 200); do {curl} {self.url}/hotel/$n; sleep 0.1; done",
            "Then ask why it was stopped, and let it back in:",
            f"  crawlwall why {_CRAWLER}",
            f"  crawlwall unblock {_CRAWLER}",
        ]
