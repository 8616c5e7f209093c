"""Runs accel-run on a Machine's root, to its end or as a job that holds its devices until told."""

import contextlib
import select
import shlex
import subprocess
import time

from support.machine import WITHOUT_PRIVILEGE, environment, run
from support.paths import BUILD

ACCEL_RUN = BUILD / "bin" / "accel-run"
PRINT_IDS = ["--", "printenv", "ACCEL_VISIBLE_DEVICES"]
HOLD = ["--", "sh", "-c", 'echo "$ACCEL_VISIBLE_DEVICES"; read line']
PATIENCE = 60


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_line(pipe):
    assert select.select([pipe], [], [], PATIENCE)[0], "nothing was printed"
    return pipe.readline().decode().strip()


class Job(subprocess.Popen):
    def ids(self):
        """Waits until a HOLD command runs, and returns its devices."""
        line = read_line(self.stdout)
        assert line, self.stderr.read()
        return line.split(",")

    def waiting(self):
        """Waits until accel-run says that it waits, by when it has joined the queue."""
        assert "waiting" in read_line(self.stderr)
        return self

    def finish(self):
        self.communicate(b"\n", timeout=PATIENCE)
        assert self.returncode == 0


class Jobs:
    def __init__(self, machine):
        self.machine = machine
        self.started = []

    def variables(self, env=None):
        return {"ACCEL_ROOT": self.machine.root} | self.machine.env | (env or {})

    def run(self, *arguments, env=None, within=(), **options):
        command = [*within, *WITHOUT_PRIVILEGE, ACCEL_RUN, *arguments]
        return run(command, self.variables(env), **options)

    def ids(self, *arguments, **options):
        """The devices that a command gets."""
        return self.run(*arguments, *PRINT_IDS, **options).stdout.strip().split(",")

    def dry_run(self, *arguments, **options):
        """The variables of the hand-over, with None for those that it unsets."""
        lines = self.run("--dry-run", *arguments, **options).stdout.splitlines()
        words = [shlex.split(line.removesuffix(";"))[1].partition("=") for line in lines]
        return {name: value if equals else None for name, equals, value in words}

    def start(self, *arguments, command=HOLD, env=None, within=()):
        words = [str(word) for word in (*within, ACCEL_RUN, *arguments, *command)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.started.append(Job(words, env=environment(self.variables(env)), bufsize=0, **pipes))
        return self.started[-1]

    def hold(self, *arguments, **options):
        """Starts a job, and returns once it has its devices."""
        job = self.start(*arguments, **options)
        job.held = job.ids()
        return job

    def end_all(self):
        for job in self.started:
            job.kill()
            with contextlib.suppress(ValueError):
                job.communicate(timeout=PATIENCE)
