"""Redis: the copy of decisions that nginx reads, and where rule versions are announced."""

from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import (
    Program,
    Service,
    find_program,
    without_login,
    write_private,
)


class Redis(Service):
    name = "redis"
    backing = True

    @property
    def local(self) -> bool:
        return self.settings.redis_url is None

    @property
    def url(self) -> str:
        if self.local:
            return f"redis://{LOOPBACK}:{self.settings.redis_port}/0"
        return without_login(self.settings.redis_address())

    @property
    def ports(self) -> dict[str, int]:
        return {"redis_port": self.settings.redis_port}

    def programs(self) -> list[Program]:
        command = [
            find_program("redis-server", "redis-server"),
            "redis.conf",
            *("--bind", LOOPBACK),
            *("--port", str(self.settings.redis_port)),
            *("--appendonly", "yes"),
            # A new title overwrites the environment, by which `down` knows its processes.
            *("--set-proc-title", "no"),
        ]
        return [Program(self.name, command, self.folder)]

    def prepare(self) -> None:
        password = self.settings.secret("redis-password")
        write_private(self.folder / "redis.conf", f"requirepass {password}\n")

    def problem(self, timeout: float) -> str | None:
        import redis

        from crawlwall.health import connect

        try:
            with connect(self.settings, timeout) as client:
                client.ping()
        except (redis.RedisError, TypeError, ValueError) as error:  # The last two: a bad option.
            return str(error)
        return None
