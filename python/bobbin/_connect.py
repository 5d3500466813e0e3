"""A driver's beginning and end."""

import contextlib
import errno
import io
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import BinaryIO

from bobbin._job import Job
from bobbin._types import Failure, MasterGone

ORPHAN_GRACE_SECONDS = 10.0
EXIT_INTERRUPTED = 130


@contextlib.contextmanager
def connect() -> Iterator[Job]:
    """Connect to the ApplicationMaster for the length of a `with` block, whose end is the job's.

    An exception that leaves the block becomes the cause of the job's failure, and goes on its way; a Failure goes on
    as SystemExit. Workers that still run are stopped when the process exits.

    If the ApplicationMaster goes away and the block has not ended ten seconds later, the process exits.
    """
    job, pid = _open(), os.getpid()
    threading.Thread(target=_watch, args=(job,), name="bobbin", daemon=True).start()
    try:
        yield job
    except BaseException as error:
        exit_code, cause, permanent = _outcome(error)
        if os.getpid() == pid:
            with contextlib.suppress(MasterGone, RuntimeError):  # the driver's own exception matters more
                job._finish(exit_code, cause, permanent)
        if isinstance(error, Failure):
            print(cause, file=sys.stderr)
            raise SystemExit(exit_code) from error
        raise
    if os.getpid() == pid:
        job._finish(0, "", False)


def _outcome(error: BaseException) -> tuple[int, str, bool]:
    """Return the exit code, the cause, and whether that is permanent."""
    match error:
        case Failure():
            return (error.exit_code if 1 <= error.exit_code <= 255 else 1), str(error), error.permanent
        case SystemExit(code=None | 0):
            return 0, "", False
        case SystemExit(code=int(code)):
            return code % 256 or 1, f"The driver called sys.exit({code}).", False
        case SystemExit():
            return 1, str(error.code), False
    # The first frame is connect's own.
    frames = error.__traceback__ and error.__traceback__.tb_next
    cause = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    return (EXIT_INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1), cause, False


def _open() -> Job:
    to_path, host = os.environ.get("BOBBIN_HANDOFF_TO_AM"), os.environ.get("BOBBIN_HOST")
    if not to_path or not host:
        raise RuntimeError(
            "this program is a Bobbin driver: name it as the driver in a job file, "
            "and start it with `bobbin run -f job.yaml` (add --mock to try it without a cluster)"
        )
    # Without this variable no child can connect. The other stays: Bobbin finds leftover children by it.
    from_path = os.environ.pop("BOBBIN_HANDOFF_FROM_AM", None)
    if not from_path:
        raise RuntimeError("the job already has a driver, this process or one that started it, and can have only one")
    return Job(host, _open_fifo(to_path, "wb"), _open_fifo(from_path, "rb"))


def _open_fifo(path: str, mode: str) -> BinaryIO:
    """Open a FIFO without waiting for a peer that has died, and keep it from forked children."""
    try:
        fd = os.open(path, (os.O_WRONLY if mode == "wb" else os.O_RDONLY) | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENXIO, errno.ENOENT):
            raise MasterGone(f"nothing holds {path} open") from None
        raise
    os.set_blocking(fd, True)
    fifo = io.FileIO(fd, mode)
    os.register_at_fork(after_in_child=fifo.close)
    return fifo


def _watch(job: Job) -> None:
    with job._from_am:
        gone = job._listen()
    if not job._finished.wait(ORPHAN_GRACE_SECONDS):
        # The driver is waiting for something else, such as workers that will never answer.
        try:
            os.write(2, f"{gone}\n".encode())
        finally:
            os._exit(1)
