"""Direct the workers of a job that `bobbin run` has started.

The job file gives each role's command and resources. The driver says how many are to run, follows them, and
decides how the job ends:

    with bobbin.connect() as job:
        job.ready()
        job.scale("worker", 4)
        while len(job.workers("worker")) < 4:
            print(job.next_event())
"""

from bobbin._connect import connect
from bobbin._job import Job
from bobbin._types import Ended, Event, Failure, MasterGone, Scaled, Started, Worker

__all__ = ["Ended", "Event", "Failure", "Job", "MasterGone", "Scaled", "Started", "Worker", "connect"]
