package org.apache.spark.deploy.bobbin;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.metrics.MetricsSystem;
import org.apache.spark.metrics.source.Source;
import org.slf4j.LoggerFactory;

/**
 * Publishes the ApplicationMaster's counts under the names that Spark's own uses. The sinks live on
 * a thread of their own, so that a slow or broken one neither delays nor fails the job.
 */
final class AmMetrics {
  private static final String INSTANCE = "applicationMaster";
  private static final long LAST_REPORT_MILLIS = TimeUnit.SECONDS.toMillis(5);

  private final CountDownLatch stopped = new CountDownLatch(1);
  private volatile Message gauges = Message.of("gauges");
  private volatile Thread publisher;

  void update(Message gauges) {
    this.gauges = gauges;
  }

  void start(SparkConf settings, String applicationId) {
    String namespace = settings.get("spark.yarn.metrics.namespace", applicationId);
    publisher = Jvm.startDaemon("bobbin-metrics", () -> publish(settings, namespace));
  }

  /** Gives the sinks a short time for their last report. */
  void stop() {
    stopped.countDown();
    try {
      if (publisher != null) {
        publisher.join(LAST_REPORT_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void publish(SparkConf settings, String namespace) {
    try {
      MetricsSystem system = MetricsSystem.createMetricsSystem(INSTANCE, settings);
      system.registerSource(source(namespace + "." + INSTANCE));
      // The JVM-wide sources are left to the driver's own instance.
      system.start(false);
      stopped.await();
      system.report();
      system.stop();
    } catch (Exception | LinkageError e) {
      LoggerFactory.getLogger(AmMetrics.class)
          .warn("The metrics of " + INSTANCE + " are not published; check its sinks", e);
    }
  }

  private Source source(String name) {
    MetricRegistry registry = new MetricRegistry();
    registry.register("numExecutorsRunning", gauge("running"));
    registry.register("numContainersPendingAllocate", gauge("pending"));
    registry.register("numExecutorsFailed", gauge("failed"));
    registry.register("numReleasedContainers", gauge("released"));
    registry.register("numLocalityAwareTasks", gauge("local_tasks"));
    return new Source() {
      @Override
      public String sourceName() {
        return name;
      }

      @Override
      public MetricRegistry metricRegistry() {
        return registry;
      }
    };
  }

  private Gauge<Integer> gauge(String field) {
    return () -> gauges.number(field);
  }
}
