"""A driver's hold on its job."""

import contextlib
import operator
import os
import threading
from collections.abc import Callable, Mapping
from typing import BinaryIO

from bobbin import _wire
from bobbin._roster import Roster
from bobbin._types import Event, MasterGone, Worker
from bobbin._wire import Message, Row

MAX_TEXT_CHARACTERS = 32 << 10


class Job:
    """What `connect` gives. Any thread may use it, but no other process.

    Whatever talks to the ApplicationMaster or waits for it raises MasterGone once that is gone.
    """

    def __init__(self, host: str, to_am: BinaryIO, from_am: BinaryIO) -> None:
        self._host, self._to_am, self._from_am = host, to_am, from_am
        self._pid = os.getpid()
        # _writing is taken before _changed, and never by _listen: a blocked write must not stop the reading.
        # Both are reentrant, so that a signal handler cannot wait for the code that it has interrupted.
        self._writing = threading.RLock()
        self._in_frame = False
        self._ready: tuple[Row, ...] | None = None
        self._changed = threading.Condition()
        self._roster = Roster()
        self._gone: tuple[str, ...] | None = None  # the arguments for MasterGone
        self._finished = threading.Event()
        self._write(_wire.SCHEMA_FRAME)

    @property
    def host(self) -> str:
        """The name under which workers can reach this process. Listen there."""
        return self._host

    def ready(self, *, port: int = 0, worker_env: Mapping[str, str] | None = None) -> None:
        """Let the workers start, and block until the ApplicationMaster has asked YARN for them. Call this once, first.

        port is where the driver listens on host, if it does; workers get both as BOBBIN_DRIVER. worker_env holds
        further variables for every worker.
        """
        self._require_open()
        if not 0 <= operator.index(port) <= 65535:
            raise ValueError(f"the port is {port}; give one from 0 to 65535")
        variables = [_variable(name, value) for name, value in (worker_env or {}).items()]
        rows = (Row("host", value=self._host.encode()), Row("port", number=port), *variables)
        with self._writing:
            if self._ready is not None:
                raise RuntimeError("call Job.ready() only once")
            self._send("ready", *rows)
            self._ready = rows
        with self._changed:
            self._await(lambda: self._roster.resumed, None)

    def roles(self) -> dict[str, int]:
        """Return how many workers each role is to have, by its name. This is empty before ready."""
        self._require_open()
        with self._changed:
            return dict(self._roster.counts)

    def workers(self, role: str) -> list[Worker]:
        """Return those of a role that run now, by rank. This may be ahead of next_event."""
        self._require_open()
        with self._changed:
            self._roster.profile(role)
            workers = [worker for worker in self._roster.running.values() if worker.role == role]
        return sorted(workers, key=lambda worker: (worker.rank, worker.id))

    def scale(self, role: str, count: int) -> None:
        """Set how many workers a role is to have, and do not wait for them.

        A lower count drops the ranks that are done or were just killed, and then the highest.
        """
        self._require_open()
        if not 0 <= operator.index(count) < 1 << 31:
            raise ValueError(f"role {role!r} cannot have {count} workers")
        with self._writing:
            with self._changed:
                profile = self._roster.profile(role)
                self._roster.counts[role] = count
            self._send("want", Row("profile.count", profile=profile, number=count))

    def kill(self, worker: Worker) -> None:
        """End a worker, if it still runs, and do not wait. The role's count stays, so another takes its rank."""
        self._request("kill", Row("executor", number=worker.id))

    def progress(self, fraction: float, text: str = "") -> None:
        """Show how far the job has come, as a fraction from 0 to 1 and in words. Other numbers are clamped."""
        permille = int(min(fraction, 1) * 1000) if fraction > 0 else 0
        self._request("progress", Row("permille", number=permille), _text("text", text))

    def next_event(self, timeout: float | None = None) -> Event:
        """Block for the oldest event not yet returned, or raise TimeoutError after timeout seconds.

        Events wait until they are asked for, and a driver need not ask.
        """
        self._require_open()
        with self._changed:
            self._roster.require_resumed()
            self._await(lambda: bool(self._roster.events), timeout)
            return self._roster.events.popleft()

    def _require_open(self) -> None:
        """Call this before taking a lock: in a forked child, no thread is left to release one."""
        if os.getpid() != self._pid:
            raise RuntimeError("only the process that called bobbin.connect() can use the job")
        if self._finished.is_set():
            raise RuntimeError("the job is over; use it inside the block of `with bobbin.connect()`")

    def _await(self, done: Callable[[], bool], timeout: float | None) -> None:
        if not self._changed.wait_for(lambda: done() or self._gone is not None or self._finished.is_set(), timeout):
            raise TimeoutError(f"no event came in {timeout} seconds")
        if not done():
            self._require_open()
            raise MasterGone(*self._gone or ())

    def _listen(self) -> MasterGone:
        """Read until the ApplicationMaster is gone, and return why."""
        why: tuple[str, ...] = ()
        try:
            for index, frame in enumerate(_wire.frames(self._from_am)):
                with self._changed:
                    # Python may be exiting after the outcome, and aborts if this thread is inside pyarrow then.
                    if self._finished.is_set():
                        continue
                    if index == 0:
                        _wire.check_schema(frame)
                        continue
                    message = _wire.decode(frame)
                    self._roster.hear(message)
                    self._changed.notify_all()
                if message.kind == "restarted":
                    threading.Thread(target=self._announce_again, daemon=True).start()
                elif message.kind == "ended":
                    why = (message.text("cause") or "the application has ended",)
                    break
        except Exception as error:  # whatever it is, those who wait must hear of it
            why = (str(error),)
        with self._changed:
            self._gone = why
            self._changed.notify_all()
        return MasterGone(*why)

    def _announce_again(self) -> None:
        """Make the driver known to a new attempt."""
        with self._writing, contextlib.suppress(MasterGone, RuntimeError):
            with self._changed:
                last = max(self._roster.seen, default=0)
            if self._ready is not None:
                self._send("ready", *self._ready, Row("last_executor", number=last))

    def _finish(self, exit_code: int, cause: str, permanent: bool) -> None:
        code, finality = Row("exit_code", number=exit_code), Row("permanent", number=int(permanent))
        with self._writing, self._to_am:
            try:
                if self._ready is not None:
                    self._send("stopping")
                self._send("outcome", code, _text("cause", cause), finality)
                with contextlib.suppress(MasterGone):  # a peer that has the outcome may have left
                    self._write(_wire.END_MARK)
            finally:
                with self._changed:
                    self._finished.set()
                    self._changed.notify_all()

    def _request(self, kind: str, *rows: Row) -> None:
        self._require_open()
        self._roster.require_resumed()
        with self._writing:
            self._send(kind, *rows)

    def _send(self, kind: str, *rows: Row) -> None:
        self._require_open()
        self._write(_wire.encode(Message(kind, rows)))

    def _write(self, frame: bytes) -> None:
        if self._gone is not None:
            raise MasterGone(*self._gone)
        if self._in_frame:
            raise RuntimeError("a signal interrupted the last message to the ApplicationMaster, so none can follow")
        self._in_frame = True
        try:
            while frame:
                frame = frame[self._to_am.write(frame) :]
        except BrokenPipeError:
            self._in_frame = False
            raise MasterGone from None
        self._in_frame = False


def _variable(name: str, value: str) -> Row:
    if not isinstance(name, str) or not isinstance(value, str):
        raise TypeError(f"the name and value of the workers' variable {name!r} must be strings")
    if not name or "=" in name or "\0" in name + value:
        raise ValueError(f"{name!r} cannot be a worker's variable: it needs a name without =, and no NUL anywhere")
    return Row("worker_env", key=name, value=os.fsencode(value))


def _text(field: str, text: str) -> Row:
    """Keep both ends of a text that is too long to send."""
    if len(text) > MAX_TEXT_CHARACTERS:
        text = f"{text[: MAX_TEXT_CHARACTERS // 2]}\n[...]\n{text[-MAX_TEXT_CHARACTERS // 2 :]}"
    return Row(field, value=text.encode(errors="backslashreplace"))
