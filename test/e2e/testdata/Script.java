import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Does for cluster mode what `spark-sql -f` does for client mode. */
public final class Script {
  public static void main(String[] file) throws Exception {
    SparkSession spark = SparkSession.builder().getOrCreate();
    for (String statement : new String(Files.readAllBytes(Paths.get(file[0])), UTF_8).split(";\n")) {
      for (Row row : spark.sql(statement).collectAsList()) {
        System.out.println(row.mkString("\t"));
      }
    }
    spark.stop();
  }
}
