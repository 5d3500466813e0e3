package org.apache.spark.deploy.bobbin;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.cluster.SchedulerBackendUtils;
import org.apache.spark.scheduler.cluster.YarnSchedulerBackend;
import org.apache.spark.util.YarnContainerInfoHelper;
import scala.Option;
import scala.collection.immutable.Map;

/** The backend of a driver that runs in the ApplicationMaster's container. */
public final class ClusterBackend extends YarnSchedulerBackend {
  private static final AtomicBoolean CONNECTED = new AtomicBoolean();

  private final SparkContext context;
  private final AmEndpoint am;

  public ClusterBackend(TaskSchedulerImpl scheduler, SparkContext context) {
    super(scheduler, context);
    this.context = context;
    am = new AmEndpoint(context, this, DriverMain.handoff());
  }

  @Override
  public void start() {
    ApplicationAttemptId attempt = DriverMain.attempt();
    bindToYarn(attempt.getApplicationId(), Option.apply(attempt));
    super.start();
    totalExpectedExecutors_$eq(
        SchedulerBackendUtils.getInitialTargetExecutorNumber(
            context.conf(), SchedulerBackendUtils.DEFAULT_NUMBER_EXECUTORS()));
    Releases.startBindings(this);
  }

  void connect() {
    // Spark's own ApplicationMaster refuses this too: an attempt registers one driver address.
    if (CONNECTED.getAndSet(true)) {
      throw new IllegalStateException(
          "A cluster-mode application can start only one SparkContext;"
              + " keep the first one running, or use client mode");
    }
    CountDownLatch resumed = new CountDownLatch(1);
    DriverMain.handoff()
        .receiveWith(
            message -> {
              if (message.kind().equals("resume")) {
                resumed.countDown();
              } else {
                am.fromAm(message);
              }
            });
    am.connect();
    try {
      resumed.await();
    } catch (InterruptedException e) {
      throw new IllegalStateException("Interrupted while waiting for the ApplicationMaster", e);
    }
    am.publishMetrics(applicationId());
  }

  @Override
  public void stop() {
    am.stopping();
    super.stop();
  }

  @Override
  public void updateDelegationTokens(byte[] tokens) {
    super.updateDelegationTokens(tokens);
    am.tokensRenewed(tokens);
  }

  @Override
  public Option<Map<String, String>> getDriverLogUrls() {
    return YarnContainerInfoHelper.getLogUrls(context.hadoopConfiguration(), Option.empty());
  }

  @Override
  public Option<Map<String, String>> getDriverAttributes() {
    return YarnContainerInfoHelper.getAttributes(context.hadoopConfiguration(), Option.empty());
  }
}
