package org.apache.spark.scheduler.cluster;

import org.apache.spark.SparkContext;
import org.apache.spark.deploy.bobbin.ClientBackend;
import org.apache.spark.deploy.bobbin.ClusterBackend;
import org.apache.spark.deploy.bobbin.ClusterScheduler;
import org.apache.spark.deploy.bobbin.DriverMain;
import org.apache.spark.scheduler.ExternalClusterManager;
import org.apache.spark.scheduler.SchedulerBackend;
import org.apache.spark.scheduler.TaskScheduler;
import org.apache.spark.scheduler.TaskSchedulerImpl;

/**
 * How an unmodified Spark finds Bobbin. Spark's YARN jar lists this name as the service for the
 * master "yarn", and the bridge comes before that jar on the class path.
 *
 * <p>A context that Bobbin's ApplicationMaster does not serve gets Spark's own classes.
 */
public final class YarnClusterManager implements ExternalClusterManager {
  @Override
  public boolean canCreate(String master) {
    return master.equals("yarn");
  }

  @Override
  public TaskScheduler createTaskScheduler(SparkContext context, String master) {
    if (!inClusterMode(context)) {
      return new YarnScheduler(context);
    }
    if (!DriverMain.startedThisJvm()) {
      return new YarnClusterScheduler(context);
    }
    return new ClusterScheduler(context);
  }

  @Override
  public SchedulerBackend createSchedulerBackend(
      SparkContext context, String master, TaskScheduler scheduler) {
    if (!inClusterMode(context)) {
      return ClientBackend.create((TaskSchedulerImpl) scheduler, context);
    }
    if (!DriverMain.startedThisJvm()) {
      return new YarnClusterSchedulerBackend((TaskSchedulerImpl) scheduler, context);
    }
    return new ClusterBackend((TaskSchedulerImpl) scheduler, context);
  }

  @Override
  public void initialize(TaskScheduler scheduler, SchedulerBackend backend) {
    ((TaskSchedulerImpl) scheduler).initialize(backend);
  }

  private static boolean inClusterMode(SparkContext context) {
    String mode = context.deployMode();
    if (!mode.equals("cluster") && !mode.equals("client")) {
      throw new IllegalArgumentException(
          "spark.submit.deployMode is '" + mode + "'; set it to cluster or client");
    }
    return mode.equals("cluster");
  }
}
