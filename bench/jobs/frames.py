"""The small PySpark job: a DataFrame's grouping, and a Python function."""

from pyspark.sql import SparkSession, functions

spark = SparkSession.builder.getOrCreate()
groups = spark.range(100_000).groupBy((functions.col("id") % 10).alias("digit")).count().collect()
squares = spark.sparkContext.parallelize(range(1000), 4).map(lambda n: n * n).sum()
print("answer", len(groups), squares)
spark.stop()
