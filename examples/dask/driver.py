"""Run a Dask cluster on YARN: grow it for a computation, shrink it, and check the answer."""

import math

import dask
from distributed import Client, LocalCluster, Security, wait

import bobbin

RADIUS = 1_000_000
STRIPS = 40
KNOWN_POINTS = 3_141_592_649_625  # Gauss's circle problem, for this radius


def count_points(strip: int) -> int:
    """Count the whole-numbered points of the circle in every STRIPS-th column."""
    return sum(2 * math.isqrt(RADIUS**2 - x**2) + 1 for x in range(strip - RADIUS, RADIUS + 1, STRIPS))


def resize(job: bobbin.Job, client: Client, count: int) -> None:
    """Return once Dask has this many workers. Those that go first pass their results on."""
    # Bobbin stops the highest ranks, and worker.py names each worker after its rank.
    if leaving := [f"rank-{worker.rank}" for worker in job.workers("worker") if worker.rank >= count]:
        client.retire_workers(names=leaving, close_workers=False, remove=False)
    job.scale("worker", count)
    while len(job.workers("worker")) != count or len(client.nthreads()) != count:
        try:
            job.next_event(timeout=0.1)
        except TimeoutError:
            continue  # Dask hears of a worker later than Bobbin does
    print(f"Dask has {count} worker(s)", flush=True)


def main() -> None:
    # Dask runs whatever code it is sent, so all its connections need this job's own TLS key, and it gets no web pages.
    security = Security.temporary()
    dask.config.set({"distributed.scheduler.http.routes": []})
    with (
        bobbin.connect() as job,
        LocalCluster(
            n_workers=0,
            host=job.host,
            security=security,
            dashboard_address=f"{job.host}:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        key = {"TLS_CERTIFICATE": security.tls_worker_cert, "TLS_KEY": security.tls_worker_key}
        job.ready(port=cluster.scheduler.port, worker_env=key)

        resize(job, client, 3)
        job.progress(0.3, "counting")
        strips = client.map(count_points, range(STRIPS))
        wait(strips)

        resize(job, client, 1)
        job.progress(0.9, "adding up")
        points = client.submit(sum, strips).result()
        if points != KNOWN_POINTS:
            raise bobbin.Failure(f"counted {points} points, but there are {KNOWN_POINTS}")
        print(f"A circle of radius {RADIUS} holds {points} points")
        job.scale("worker", 0)


if __name__ == "__main__":
    main()
