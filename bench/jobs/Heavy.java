import org.apache.spark.sql.SparkSession;

/** The long job: a query that is bound by CPU. It prints its time, which leaves out the start. */
public final class Heavy {
  private Heavy() {}

  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    query(spark, 1000);
    long began = System.nanoTime();
    query(spark, Long.parseLong(arguments[0]));
    System.out.println("query milliseconds " + (System.nanoTime() - began) / 1_000_000);
    spark.stop();
  }

  private static void query(SparkSession spark, long rows) {
    spark
        .sql(
            "select id % 1000 as k, sum(crc32(sha2(cast(id as string), 256))), sum(sqrt(id))"
                + " from range(0, " + rows + ", 1, 16) group by k order by k limit 10")
        .collectAsList();
  }
}
