"""Turns the ApplicationMaster's messages, which may repeat, into events, which do not. No I/O."""

from collections import deque

from bobbin._types import Ended, Event, Scaled, Started, Worker
from bobbin._wire import Message

YARN_ABORTED = -100


class Roster:
    def __init__(self) -> None:
        self.resumed = False
        self.counts: dict[str, int] = {}
        self.running: dict[int, Worker] = {}
        self.seen: set[int] = set()  # every worker id that has been heard of
        self.events: deque[Event] = deque()  # those that the driver has not taken yet
        self._roles: dict[int, str] = {}
        self._early: list[Message] = []  # what came before the first resume, which names the roles

    def require_resumed(self) -> None:
        if not self.resumed:
            raise RuntimeError("call Job.ready() first, and wait for it to return")

    def profile(self, role: str) -> int:
        self.require_resumed()
        for profile, name in self._roles.items():
            if name == role:
                return profile
        raise ValueError(f"the job has no role {role!r}; its roles are {sorted(self.counts)}")

    def hear(self, message: Message) -> None:
        if not self.resumed:
            self._await_resume(message)
            return
        id_, role = message.number("executor"), self._roles.get(message.number("profile"))
        match message.kind:
            case "executor_started":
                if role is not None and id_ not in self.seen:
                    host, port = message.text("host"), message.number("port")
                    self.running[id_] = Worker(id_, role, message.number("rank"), host, port, message.text("container"))
                    self.events.append(Started(self.running[id_]))
                self.seen.add(id_)
            case "executor_ended":
                self._end(id_, message.number("exit_status"), bool(message.number("requested")), message.text("reason"))
                self.seen.add(id_)
            case "scaled" if role is not None and self.counts[role] != message.number("count"):
                self.counts[role] = message.number("count")
                self.events.append(Scaled(role, self.counts[role]))
            case "restarted":
                for id_ in sorted(self.running):
                    self._end(id_, YARN_ABORTED, False, "YARN ended it along with its ApplicationMaster.")

    def _await_resume(self, message: Message) -> None:
        if message.kind != "resume":
            self._early.append(message)
            return
        self.resumed = True
        self._roles = {profile: role for role, profile in message.numbers("role").items()}
        self.counts = {role: message.numbers("count").get(role, 0) for role in self._roles.values()}
        for early in self._early:
            self.hear(early)
        self._early.clear()

    def _end(self, id_: int, exit_code: int, requested: bool, reason: str) -> None:
        if worker := self.running.pop(id_, None):
            self.events.append(Ended(worker, exit_code, requested, reason))
