import java.io.File;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;
import scala.collection.JavaConverters;
import scala.collection.Seq;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** A Spark 3 driver that takes the steps in its arguments, and meets the test through files in spark.test.dir. */
public final class Job {
  public static void main(String[] steps) throws Exception {
    JavaSparkContext context = new JavaSparkContext(new SparkConf());
    String dir = context.getConf().get("spark.test.dir");
    for (String step : steps) {
      String name = step.split("=", 2)[0];
      String value = step.split("=", 2)[1];
      switch (name) {
        case "prefer":
          System.out.println("preferred " + value + ", ran on " + preferring(context, value).map(x -> host()).collect());
          break;
        case "work":
          System.out.println("sum " + context.parallelize(Arrays.asList(1, 2, 3, 4), 4).map(n -> {
            new File(dir, "on." + host() + "." + SparkEnv.get().executorId()).createNewFile();
            await(dir, value);
            return n;
          }).reduce(Integer::sum));
          break;
        case "hold":
          await(dir, value);
          break;
        case "read":
          System.out.println("read " + context.textFile(value, 1).map(line -> line + " as " + System.getProperty("user.name")).collect());
          break;
        default:
          throw new IllegalArgumentException("no step " + step);
      }
    }
    context.stop();
  }

  private static JavaRDD<String> preferring(JavaSparkContext context, String host) {
    ClassTag<String> text = ClassTag$.MODULE$.apply(String.class);
    Tuple2<String, Seq<String>> item = new Tuple2<>("", seq(Collections.singletonList(host)));
    return JavaRDD.fromRDD(context.sc().makeRDD(seq(Collections.singletonList(item)), text), text);
  }

  private static <T> Seq<T> seq(List<T> list) {
    return JavaConverters.asScalaBuffer(list).toList();
  }

  private static String host() throws Exception {
    return InetAddress.getLocalHost().getHostName();
  }

  private static void await(String dir, String name) throws InterruptedException {
    while (!new File(dir, name).exists()) {
      Thread.sleep(100);
    }
  }
}
