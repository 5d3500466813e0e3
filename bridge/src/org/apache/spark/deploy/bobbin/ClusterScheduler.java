package org.apache.spark.deploy.bobbin;

import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.cluster.YarnScheduler;

/** Holds a new cluster-mode SparkContext until the ApplicationMaster has registered. */
public final class ClusterScheduler extends YarnScheduler {
  public ClusterScheduler(SparkContext context) {
    super(context);
  }

  @Override
  public void postStartHook() {
    ((ClusterBackend) backend()).connect();
    super.postStartHook();
  }
}
