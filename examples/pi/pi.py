"""Estimate pi on Spark, from the share of random points in a unit square that fall inside its quarter circle."""

import argparse
import math
import random

from pyspark import SparkConf, SparkContext

POINTS_PER_TASK = 500_000


def count_hits(task: int) -> int:
    """Draw one task's points. The task's number is the seed, so a retried task gives the same count."""
    draw = random.Random(task).random
    return sum(math.hypot(draw(), draw()) <= 1 for _ in range(POINTS_PER_TASK))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="?", type=int, default=8, help="how many tasks to run (default: %(default)s)")
    tasks: int = parser.parse_args().tasks
    if tasks < 1:
        parser.error(f"tasks is {tasks}; give 1 or more")

    with SparkContext(conf=SparkConf().setAppName("pi")) as spark:
        hits = spark.parallelize(range(tasks), tasks).map(count_hits).sum()

    points = tasks * POINTS_PER_TASK
    print(f"Pi is about {4 * hits / points:.5f}, from {points:,} random points")


if __name__ == "__main__":
    main()
