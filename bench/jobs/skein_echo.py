"""Runs two containers of `echo hello` with Skein, under the name given, and waits for the application's end."""

import sys
import time

import skein  # type: ignore[import-not-found]  # only the benchmark's own environment has it

echo = skein.Service(instances=2, script="echo hello", resources=skein.Resources(memory=512, vcores=1))
with skein.Client() as client:
    application = client.submit(skein.ApplicationSpec(name=sys.argv[1], services={"echo": echo}))
    while (status := client.application_report(application).final_status) == "UNDEFINED":
        time.sleep(0.1)
sys.exit(0 if status == "SUCCEEDED" else f"{application} ended as {status}")
