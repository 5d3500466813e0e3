package org.apache.spark.deploy.bobbin;

import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.PrivilegedExceptionAction;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.util.Utils$;

/**
 * Runs Spark's token providers for a cluster-mode job, on the submitter's machine. Its arguments
 * are a file of settings and the file to write the tokens to. Hadoop reads HADOOP_PROXY_USER.
 */
public final class TokenFetcher {
  private TokenFetcher() {}

  public static void main(String[] files) {
    try {
      DriverMain.loadIntoSystemProperties(files[0]);
      // Asking Spark for a logger also gives logging Spark's defaults.
      Utils$.MODULE$.log();
      SparkConf settings = new SparkConf();
      UserGroupInformation.setConfiguration(Releases.hadoopConfiguration(settings));
      Login.fromKeytab(settings);
      Credentials tokens = new Credentials();
      PrivilegedExceptionAction<byte[]> fetch =
          () -> {
            Login.fetchTokens(settings, tokens);
            return SparkHadoopUtil.get().serialize(tokens);
          };
      Files.write(Paths.get(files[1]), UserGroupInformation.getLoginUser().doAs(fetch));
    } catch (Throwable e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0); // a provider may have left a thread
  }
}
