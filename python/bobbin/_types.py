"""The values and exceptions that a driver sees."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Worker:
    """One run of a role's command. Its replacement has a new id and the same rank."""

    id: int
    role: str
    rank: int
    host: str
    port: int
    """The port that was reserved for it."""
    container: str
    """YARN's id of its container."""


@dataclass(frozen=True)
class Started:
    """A worker's command has started. It may not be listening yet."""

    worker: Worker


@dataclass(frozen=True)
class Ended:
    """A worker is gone. This comes once for each Started."""

    worker: Worker
    exit_code: int
    """The command's, or one of YARN's negative ones."""
    requested: bool
    """The worker was killed or scaled away."""
    reason: str


@dataclass(frozen=True)
class Scaled:
    """`bobbin scale` has set a role's count."""

    role: str
    count: int


Event = Started | Ended | Scaled
"""Later releases may add others."""


class MasterGone(Exception):
    """The ApplicationMaster has gone for good."""

    def __str__(self) -> str:
        return ": ".join(["the ApplicationMaster is gone", *map(str, self.args)])


class Failure(Exception):
    """Fails the job with this cause, and without a traceback.

    exit_code is that of `bobbin run`; anything outside 1 to 255 counts as 1. permanent says that another attempt
    would fail in the same way, so that YARN makes none.
    """

    def __init__(self, cause: str, *, exit_code: int = 1, permanent: bool = False) -> None:
        super().__init__(cause)
        self.exit_code = exit_code
        self.permanent = permanent
