import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** The small job: ten tasks of 100,000 random points. */
public final class Pi {
  private static final int TASKS = 10;
  private static final int POINTS = 100_000;

  private Pi() {}

  public static void main(String[] arguments) {
    try (JavaSparkContext context = new JavaSparkContext(new SparkConf())) {
      Integer[] tasks = new Integer[TASKS];
      Arrays.fill(tasks, POINTS);
      int inside = context.parallelize(Arrays.asList(tasks), TASKS).map(Pi::hits).reduce(Integer::sum);
      System.out.println("Pi is roughly " + 4.0 * inside / (TASKS * POINTS));
    }
  }

  private static int hits(int points) {
    int inside = 0;
    for (int i = 0; i < points; i++) {
      double x = ThreadLocalRandom.current().nextDouble();
      double y = ThreadLocalRandom.current().nextDouble();
      inside += x * x + y * y < 1 ? 1 : 0;
    }
    return inside;
  }
}
