"""Be one Dask worker, for the scheduler in driver.py."""

import asyncio
import logging
import os

import dask
from distributed import Security, Worker


async def main() -> None:
    certificate, key, host = os.environ["TLS_CERTIFICATE"], os.environ["TLS_KEY"], os.environ["BOBBIN_HOST"]
    logging.getLogger("distributed").setLevel(logging.WARNING)
    dask.config.set({"distributed.worker.http.routes": []})
    async with Worker(
        f"tls://{os.environ['BOBBIN_DRIVER']}",
        name=f"rank-{os.environ['BOBBIN_RANK']}",
        host=host,
        port=int(os.environ["BOBBIN_PORT"]),
        dashboard_address=f"{host}:0",
        security=Security(
            require_encryption=True, tls_ca_file=certificate, tls_worker_cert=certificate, tls_worker_key=key
        ),
        # As in job.yaml. Dask would otherwise count on the whole node.
        nthreads=1,
        memory_limit="512MiB",
        local_directory=os.getcwd(),
    ) as worker:
        await worker.finished()


if __name__ == "__main__":
    asyncio.run(main())
