import org.apache.spark.sql.SparkSession;

/** A job of many middling queries, whose code is warm rather than hot. It prints its time, which leaves out the start. */
public final class Mixed {
  private static final String[] QUERIES = {
    "select k, count(distinct name), sum(price) from t group by k order by k limit 5",
    "select count(*), sum(a.x) from t a join t b on a.name = b.name where a.k > b.id % 50",
    "select max(place) from (select rank() over (partition by k order by x desc) as place from t)",
    "select day, avg(length(regexp_replace(name, '[0-4]', ''))) from t group by day order by day limit 5",
    "select count(*) from (select name, explode(array(k, k + 1)) as e from t) where e % 3 = 0 and name like '%7%'",
    "select percentile_approx(x, 0.9), max(get_json_object(to_json(struct(k, name)), '$.name')) from t",
  };

  private Mixed() {}

  /** The arguments are the number of rows, and a folder to keep them in. */
  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    spark.range(1000).count();
    long began = System.nanoTime();
    spark
        .sql(
            "select id, id % 100 as k, concat('n', id) as name, sqrt(id) as x, cast(id as decimal(12, 2)) as price,"
                + " date_add(date'2000-01-01', cast(id % 1000 as int)) as day from range(0, " + arguments[0] + ", 1, 8)")
        .write()
        .mode("overwrite")
        .parquet(arguments[1]);
    spark.read().parquet(arguments[1]).createOrReplaceTempView("t");
    for (String query : QUERIES) {
      spark.sql(query).collectAsList();
    }
    System.out.println("query milliseconds " + (System.nanoTime() - began) / 1_000_000);
    spark.stop();
  }
}
