package org.apache.spark.deploy.bobbin;

import java.util.Arrays;

/**
 * Spark's own main class for a client-mode job with remote files, which Spark fetches before it
 * runs the job. A file that it cannot fetch gets one line. The name is the one that jps shows.
 */
public final class SparkSubmit {
  private SparkSubmit() {}

  public static void main(String[] args) {
    try {
      org.apache.spark.deploy.SparkSubmit.main(args);
    } catch (Exception e) {
      if (!isIn(e, "prepareSubmitEnvironment") || !isIn(e, "downloadFile", "resolveGlobPaths")) {
        throw e;
      }
      System.err.println("bobbin: one of the job's files cannot be read: " + FileFetcher.causes(e).replaceAll("\\s+", " ")
          + "; check its name, and the job's connector and credentials for that file system");
      System.exit(1);
    }
  }

  private static boolean isIn(Throwable e, String... methods) {
    return Arrays.stream(e.getStackTrace())
        .anyMatch(frame -> frame.getClassName().startsWith("org.apache.spark.")
            && Arrays.asList(methods).contains(frame.getMethodName()));
  }
}
