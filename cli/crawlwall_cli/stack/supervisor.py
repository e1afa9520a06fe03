"""supervisord, run without a control socket: it is started, and later ended by a signal.

Each program gets a small shell script, so that no path or secret passes through the
configuration file, whose parser gives `%`, `;` and quotes meanings of their own.
"""

import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crawlwall_cli.stack.service import Program, inherited_environment, last_lines, write_private

if TYPE_CHECKING:
    from psutil import Process

_MARK = "STACK_OF_CRAWLWALL"
"""A variable that every process inherits, so that it is found even if supervisord was killed."""

_RELEASED = "released"
_TRIES = 3

_DAEMON = """\
[supervisord]
nodaemon = true
silent = true
logfile = supervisord.log
pidfile = supervisord.pid
childlogdir = .
umask = 077
"""

_PROGRAM = """
[program:{name}]
command = /bin/sh {name}.sh
priority = {place}
autorestart = true
# No start counts as failed, so supervisord never gives a program up.
startsecs = 0
stopwaitsecs = {stop_seconds}
killasgroup = true
redirect_stderr = true
stdout_logfile = {name}.log
stdout_logfile_maxbytes = 10MB
stdout_logfile_backups = 2
"""


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._started: subprocess.Popen[bytes] | None = None

    def start(self, programs: Sequence[Program], held: Sequence[Program]) -> None:
        """Those that are `held` wait for `release`."""
        for mark in [self.folder / _RELEASED, *self.folder.glob("*.started")]:
            mark.unlink(missing_ok=True)
        for name, text in _files(programs, held).items():
            write_private(self.folder / name, text)
        (self.folder / "supervisord.log").write_text("")
        with (self.folder / "supervisord.log").open("a") as log:
            self._started = subprocess.Popen(
                [sys.executable, "-m", "supervisor.supervisord", "-c", "supervisord.conf"],
                cwd=self.folder,
                env={**inherited_environment(), _MARK: str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (self.folder / "pid").write_text(str(self._started.pid))

    def release(self) -> None:
        (self.folder / _RELEASED).touch()

    def is_running(self) -> bool:
        return self._daemon() is not None

    def is_running_exactly(self, programs: Sequence[Program], held: Sequence[Program]) -> bool:
        return self.is_running() and all(
            (self.folder / name).exists()
            and (self.folder / name).read_text("utf-8", "surrogateescape") == text
            for name, text in {**_files(programs, held), _RELEASED: ""}.items()
        )

    def exits(self) -> Counter[str]:
        """How often each program has ended."""
        log = (self.folder / "supervisord.log").read_text(errors="replace")
        return Counter(re.findall(r" exited: (\S+)", log))

    def failure(self, earlier_exits: Counter[str]) -> str | None:
        """What has stopped again and again since then, with the end of its log."""
        for program, count in (self.exits() - earlier_exits).items():
            if count >= _TRIES:
                return f"{program} keeps stopping. {self.log_end(program)}"
        return None if self.is_running() else f"supervisord stopped. {self.log_end('supervisord')}"

    def log_end(self, program: str) -> str:
        path = self.folder / f"{program}.log"
        return f"The end of {path}:\n{last_lines(path.read_text(errors='replace'))}"

    def stop(self) -> bool:
        """End every process of the stack, gently at first. False when there was none."""
        from psutil import Process

        # Listed now: once a parent has gone, nothing else may tie its children to us.
        processes = self.processes()
        if daemon := self._daemon():
            _end([daemon], Process.terminate, seconds=120)
        _end([*processes, *self.processes()], Process.terminate, seconds=5)
        _end([*processes, *self.processes()], Process.kill, seconds=30)
        (self.folder / "pid").unlink(missing_ok=True)
        return bool(processes)

    def processes(self) -> list[Process]:
        import psutil

        found = set()
        for process in filter(self._is_ours, psutil.process_iter()):
            with suppress(psutil.NoSuchProcess):
                found |= {process, *process.children(recursive=True)}
        return list(found)

    def _daemon(self) -> Process | None:
        if not (self.folder / "pid").exists():
            return None
        import psutil

        with suppress(psutil.NoSuchProcess, FileNotFoundError, ValueError):
            process = psutil.Process(int((self.folder / "pid").read_text()))
            # A process shows no environment for a moment after its start.
            started = self._started and self._started.poll() is None and self._started.pid
            # After a reboot the number may be anyone's.
            if process.pid == started or self._is_ours(process):
                return process
        return None

    def _is_ours(self, process: Process) -> bool:
        import psutil

        with suppress(psutil.Error):
            return process.environ().get(_MARK) == str(self.folder)
        return False


def _files(programs: Sequence[Program], held: Sequence[Program]) -> dict[str, str]:
    # They stop one by one, the last first, so a task that is finishing still has its database.
    sections = [
        _PROGRAM.format(name=program.name, place=place, stop_seconds=program.stop_seconds)
        for place, program in enumerate([*programs, *held])
    ]
    scripts = {f"{program.name}.sh": _script(program) for program in programs}
    wait = f"until [ -e {_RELEASED} ]; do sleep 0.2; done\n"
    scripts |= {f"{program.name}.sh": wait + _script(program) for program in held}
    return {"supervisord.conf": _DAEMON + "".join(sections), **scripts}


def _script(program: Program) -> str:
    lines = [
        f"if [ -e {program.name}.started ]; then",
        # Each start leads a process group. A killed scheduler's workers would stay for ever, and
        # nginx's would keep its port.
        f'    kill -s KILL -- "-$(cat {program.name}.started)" 2> /dev/null',
        # A program that cannot start must not take a core by trying.
        "    sleep 1",
        "fi",
        f"echo $$ > {program.name}.started",
        f"cd {shlex.quote(str(program.folder))} || exit",
        *(f"export {name}={shlex.quote(value)}" for name, value in program.environment.items()),
        f"exec {shlex.join(program.command)}",
    ]
    return "\n".join(lines) + "\n"


def _end(processes: list[Process], how: Callable[[Process], None], seconds: float) -> None:
    import psutil

    def alive(process: Process) -> bool:
        # In a container without an init, an ended process stays listed as a zombie.
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    for process in set(processes):
        with suppress(psutil.NoSuchProcess):
            how(process)
    deadline = time.monotonic() + seconds
    while any(map(alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
