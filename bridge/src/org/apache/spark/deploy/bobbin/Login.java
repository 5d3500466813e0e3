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
    SparkHadoopUtil hadoop = SparkHadoopUtil.get();

    // SparkConf also answers with the older names, spark.yarn.principal and spark.yarn.keytab.
    String principal = settings.get("spark.kerberos.principal", null);
    if (principal == null) {
      return hadoop.createSparkUser();
    }
    String keytab = settings.get("spark.kerberos.keytab", null);
    if (keytab == null) {
      throw new IOException("spark.kerberos.principal is set; set spark.kerberos.keytab too");
    }
    Credentials tokens = UserGroupInformation.getCurrentUser().getCredentials();
    hadoop.loginUserFromKeytab(principal, keytab);
    if (attempt > 1) {
      // The tokens date from the submission and may have run out since.
      Configuration site = new YarnConfiguration(Releases.hadoopConfiguration(settings));
      new HadoopDelegationTokenManager(settings, site, null).obtainDelegationTokens(tokens);
    }
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    user.addCredentials(tokens);
    return user;
  }
}
