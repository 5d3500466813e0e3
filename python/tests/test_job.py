import signal

import pytest

from bobbin import Ended, Scaled, Started, Worker
from bobbin._wire import Message, Row


def message(kind, *rows, **fields):
    for field, value in fields.items():
        rows += (Row(field, value=value.encode()) if isinstance(value, str) else Row(field, number=value),)
    return Message(kind, rows)


def started(id_, rank, profile=1):
    return message("executor_started", executor=id_, profile=profile, rank=rank, host="n", port=80, container="c")


def trainer(id_, rank):
    return Worker(id_, "trainer", rank, "n", 80, "c")


def outcome(exit_code=0, cause="", permanent=0):
    return message("outcome", exit_code=exit_code, cause=cause, permanent=permanent)


RESUME = message(
    "resume",
    Row("role", key="server", number=0),
    Row("role", key="trainer", number=1),
    Row("count", key="server", number=1),
    Row("count", key="trainer", number=2),
)
READY = message("ready", host="edge", port=0)
STOPPING = message("stopping")


def test_requests(master):
    master.connect(r"""
        job.ready(port=7, worker_env={"A": "b\nc"})
        print(job.host, job.roles(), job.workers("trainer"))
        job.scale("trainer", 0)
        job.kill(job.workers("trainer")[0])
        job.progress(0.375, "some")
        job.progress(7)
        job.progress(float("nan"))
        print(job.roles())
    """)
    rows = message("ready", host="edge", port=7).rows
    assert master.hear() == message("ready", *rows, Row("worker_env", key="A", value=b"b\nc"))
    master.say(started(4, 1), started(5, 0), started(6, 0, profile=0), RESUME)
    assert master.hear_all() == [
        message("want", Row("profile.count", profile=1)),
        message("kill", executor=5),
        message("progress", permille=375, text="some"),
        message("progress", permille=1000, text=""),
        message("progress", permille=0, text=""),
        STOPPING,
        outcome(),
    ]
    assert master.exits(0) == [
        f"edge {{'server': 1, 'trainer': 2}} {[trainer(5, 0), trainer(4, 1)]}",
        "{'server': 1, 'trainer': 0}",
    ]


def test_each_event_comes_once(master):
    master.connect("""
        job.ready()
        while True:
            print(job.next_event())
    """)
    assert master.hear() == READY
    ended = message("executor_ended", executor=1, exit_status=143, requested=1, reason="killed", novelty=1)
    scaled = message("scaled", profile=1, count=3)
    master.say(started(1, 0), message("novelty"), RESUME, started(1, 0), ended, ended, started(1, 0))
    master.say(scaled, RESUME, scaled, message("novelty"), message("executor_ended", executor=9), started(9, 0))
    master.say(started(3, 0, profile=8), message("scaled", profile=8), started(2, 1), message("restarted", attempt=2))
    assert master.hear() == message("ready", *READY.rows, last_executor=9)
    master.say(RESUME, started(10, 1), message("ended", cause="killed by alice"))
    events = [
        Started(trainer(1, 0)),
        Ended(trainer(1, 0), 143, True, "killed"),
        Scaled("trainer", 3),
        Started(trainer(2, 1)),
        Ended(trainer(2, 1), -100, False, "YARN ended it along with its ApplicationMaster."),
        Started(trainer(10, 1)),
    ]
    assert master.exits(1, "MasterGone: the ApplicationMaster is gone: killed by alice") == list(map(repr, events))


def test_mistakes_are_explained_and_send_nothing(master):
    calls = {
        "job.next_event()": "RuntimeError call Job.ready() first",
        "job.progress(0)": "RuntimeError call Job.ready() first",
        "job.scale('server', 1)": "RuntimeError call Job.ready() first",
        "job.ready(port=65536)": "ValueError the port is 65536",
        "job.ready(worker_env={'A=': ''})": "ValueError 'A=' cannot be",
        "job.ready(worker_env={'A': 1})": "TypeError the name and value of the workers' variable 'A'",
        "job.ready(), job.ready()": "RuntimeError call Job.ready() only once",
        "job.scale('tranier', 1)": "ValueError the job has no role 'tranier'; its roles are ['server', 'trainer']",
        "job.workers('tranier')": "ValueError the job has no role",
        "job.scale('server', -1)": "ValueError role 'server' cannot have -1 workers",
        "job.scale('server', 1.5)": "TypeError",
        "job.next_event(timeout=0)": "TimeoutError",
        "bobbin.connect().__enter__()": "RuntimeError the job already has a driver",
    }
    master.connect(f"""
        for call in {list(calls)}:
            try:
                eval(call)
            except Exception as error:
                print(type(error).__name__, error)
    """)
    assert master.hear() == READY
    master.say(RESUME)
    assert master.hear_all() == [STOPPING, outcome()]
    for line, start in zip(master.exits(0), calls.values(), strict=True):
        assert line.startswith(start)


def test_reads_while_its_writes_are_blocked(master):
    master.connect("""
        job.ready()
        for _ in range(1000):
            job.progress(0)
    """)
    master.say(RESUME, message("restarted"), *(started(id_, id_) for id_ in range(1000)))
    assert [heard.kind for heard in master.hear_all()].count("progress") == 1000
    master.exits(0)


HALF = "é" * (16 << 10)
ENDINGS = {
    "sys.exit()": outcome(),
    "sys.exit(3)": outcome(3, "The driver called sys.exit(3)."),
    "sys.exit('no input')": outcome(1, "no input"),
    "raise bobbin.Failure('no input', exit_code=42, permanent=True)": outcome(42, "no input", 1),
    r"raise bobbin.Failure('\udcff', exit_code=256)": outcome(1, r"\udcff"),
    r"raise bobbin.Failure('\xe9' * (9 << 20))": outcome(1, f"{HALF}\n[...]\n{HALF}"),
}


@pytest.mark.parametrize("body", ENDINGS)
def test_outcome(master, body):
    master.connect(body)
    assert master.hear_all() == [ENDINGS[body]]
    master.exits(ENDINGS[body].number("exit_code"))


def test_an_exception_is_the_cause(master):
    master.connect("{}['input']")
    cause = master.hear().text("cause")
    assert cause.splitlines()[1] == f'  File "{master.script}", line 4, in <module>'
    assert cause.endswith("KeyError: 'input'")
    master.exits(1, "KeyError: 'input'")


def test_an_interrupt_ends_a_wait(master):
    master.connect(
        "job.ready(); print(flush=True); job.next_event()",
        before="import signal; signal.signal(signal.SIGINT, signal.default_int_handler)",
    )
    master.say(RESUME)
    master.process.stdout.readline()
    master.process.send_signal(signal.SIGINT)
    assert master.hear_all()[-1].number("exit_code") == 130
    master.exits(-signal.SIGINT, "KeyboardInterrupt")


def test_the_end_of_the_block_wakes_other_threads(master):
    master.connect("job.ready(); threading.Thread(target=job.next_event).start()", before="import threading")
    master.say(RESUME)
    master.exits(0, "the job is over")


def test_children_do_not_get_the_handoff(master):
    master.connect("""
        os.system(f"ls -l /proc/self/fd/; {sys.executable} {__file__} 2>&1")
        if os.fork() == 0:
            os.system(f"ls -l /proc/{os.getpid()}/fd/")
            job.ready()
        os.wait()
    """)
    assert master.hear_all() == [outcome()]
    printed = "\n".join(master.exits(0, "only the process that called bobbin.connect()"))
    assert "the job already has a driver" in printed
    assert printed.count("1 -> pipe:") == 2
    assert "am-fifo" not in printed


def test_outside_bobbin(master):
    master.env = {name: value for name, value in master.env.items() if not name.startswith("BOBBIN")}
    master.start("pass")
    master.exits(1, "`bobbin run -f job.yaml`")


def test_master_gone_before_the_start(master):
    master.incoming.close()
    master.start("pass")
    master.exits(1, "the ApplicationMaster is gone")


@pytest.mark.parametrize(("body", "grace"), [("job.ready()", 600), ("__import__('time').sleep(600)", 0)])
def test_master_gone_later(master, body, grace):
    master.connect(body, before=f"bobbin._connect.ORPHAN_GRACE_SECONDS = {grace}")
    master.outgoing.close()
    master.exits(1, "the ApplicationMaster is gone")


def test_garbled_stream(master):
    master.connect("job.ready()")
    master.outgoing.write(b"this is not Arrow")
    master.exits(1, "not Arrow IPC")
