package org.apache.spark.deploy.bobbin;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.deploy.security.HadoopDelegationTokenManager;

/** Works out whom a cluster-mode driver runs as. */
final class Login {
  private Login() {}

  /**
   * Returns the keytab's principal, or else SPARK_USER, holding the container's tokens. Token
   * providers are looked up through the calling thread's context class loader.
   */
  static UserGroupInformation user(SparkConf settings, int attempt) throws IOException {
    // Loading this class adds yarn-site.xml to every Hadoop configuration in the JVM.
    new YarnConfiguration();
    // This one applies spark.hadoop.* to Hadoop's logins, which must precede the first.
    SparkHadoopUtil hadoop = SparkHadoopUtil.get();
    Credentials tokens = UserGroupInformation.getCurrentUser().getCredentials();
    if (!fromKeytab(settings)) {
      return hadoop.createSparkUser();
    }
    if (attempt > 1) {
      // The tokens date from the submission and may have run out since.
      fetchTokens(settings, tokens);
    }
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    user.addCredentials(tokens);
    return user;
  }

  /** Logs this JVM in, if the settings name a principal, and says whether they do. */
  static boolean fromKeytab(SparkConf settings) throws IOException {
    // SparkConf also answers with the older names, spark.yarn.principal and spark.yarn.keytab.
    String principal = settings.get("spark.kerberos.principal", null);
    if (principal == null) {
      return false;
    }
    String keytab = settings.get("spark.kerberos.keytab", null);
    if (keytab == null) {
      throw new IOException("spark.kerberos.principal is set; set spark.kerberos.keytab too");
    }
    SparkHadoopUtil.get().loginUserFromKeytab(principal, keytab);
    return true;
  }

  /** Adds new tokens from each of Spark's providers that the settings call for. */
  static void fetchTokens(SparkConf settings, Credentials tokens) {
    Configuration site = new YarnConfiguration(Releases.hadoopConfiguration(settings));
    new HadoopDelegationTokenManager(settings, site, null).obtainDelegationTokens(tokens);
  }
}
