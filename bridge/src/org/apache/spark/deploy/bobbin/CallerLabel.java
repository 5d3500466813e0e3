package org.apache.spark.deploy.bobbin;

import org.apache.spark.SparkConf;
import org.apache.spark.util.CallerContext;
import scala.Option;

/** Labels a thread's calls, and those of the threads that it starts, in HDFS's audit log. */
final class CallerLabel {
  private CallerLabel() {}

  /** The attempt may be null. */
  static void set(String role, SparkConf settings, String application, String attempt) {
    new CallerContext(
            role,
            settings.getOption("spark.log.callerContext"),
            Option.apply(application),
            Option.apply(attempt),
            Option.empty(),
            Option.empty(),
            Option.empty(),
            Option.empty(),
            Option.empty())
        .setCurrentContext();
  }
}
