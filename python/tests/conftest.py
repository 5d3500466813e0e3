"""A stand-in for the ApplicationMaster, with a driver in a process of its own at the other end of real FIFOs."""

import os
import select
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from bobbin import _wire

PATIENCE_SECONDS = 60


class Master:
    def __init__(self, folder):
        self.script = folder / "driver.py"
        self.incoming, self.outgoing = (self._fifo(folder / name) for name in ("to-am-fifo", "from-am-fifo"))
        self.env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(Path(_wire.__file__).parent.parent),
            "BOBBIN_HOST": "edge",
            "BOBBIN_HANDOFF_TO_AM": self.incoming.name,
            "BOBBIN_HANDOFF_FROM_AM": self.outgoing.name,
        }
        self.frames = _wire.frames(self)
        self.process = None
        self.outgoing.write(_wire.SCHEMA_FRAME)

    @staticmethod
    def _fifo(path):
        os.mkfifo(path)
        return open(str(path), "r+b", buffering=0)

    def read(self, size):
        assert select.select([self.incoming], [], [], PATIENCE_SECONDS)[0], "the driver is silent"
        return self.incoming.read(size)

    def start(self, body, before=""):
        """Run body inside the block of connect."""
        block = textwrap.indent(textwrap.dedent(body), "    ")
        self.script.write_text(f"import os, sys, bobbin\n{before}\nwith bobbin.connect() as job:\n{block}\n")
        self.process = subprocess.Popen(
            [sys.executable, self.script], env=self.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def connect(self, body, before=""):
        self.start(body, before)
        _wire.check_schema(next(self.frames))

    def say(self, *messages):
        for message in messages:
            assert select.select([], [self.outgoing], [], PATIENCE_SECONDS)[1], "the driver does not read"
            self.outgoing.write(_wire.encode(message))

    def hear(self):
        return _wire.decode(next(self.frames))

    def hear_all(self):
        return [_wire.decode(frame) for frame in self.frames]

    def exits(self, code, stderr=""):
        """Return the lines that the driver printed."""
        out, err = self.process.communicate(timeout=PATIENCE_SECONDS)
        assert self.process.returncode == code, err
        assert stderr in err
        return out.splitlines()


@pytest.fixture
def master(tmp_path):
    master = Master(tmp_path)
    with master.incoming, master.outgoing:
        yield master
        if master.process:
            with master.process:
                master.process.kill()
