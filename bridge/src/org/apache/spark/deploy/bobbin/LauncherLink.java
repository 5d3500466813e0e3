package org.apache.spark.deploy.bobbin;

import org.apache.spark.SparkConf;
import org.apache.spark.launcher.LauncherBackend;
import org.apache.spark.launcher.SparkAppHandle.State;

/** Keeps the SparkLauncher that started a client-mode driver informed, if there is one. */
final class LauncherLink {
  private final SparkConf settings;

  /** Null without a launcher, and after the final state. Guarded by this. */
  private Connection connection;

  LauncherLink(SparkConf settings) {
    this.settings = settings;
  }

  synchronized void connect(Runnable onStopRequest) {
    if (settings.contains("spark.launcher.port") || System.getenv("_SPARK_LAUNCHER_PORT") != null) {
      connection = new Connection(onStopRequest);
      connection.connect();
    }
  }

  synchronized void submitted(String application) {
    if (connection != null) {
      connection.setAppId(application);
      connection.setState(State.SUBMITTED);
    }
  }

  synchronized void running() {
    if (connection != null) {
      connection.setState(State.RUNNING);
    }
  }

  synchronized void ended(boolean failed) {
    if (connection != null) {
      close(failed ? State.FAILED : State.FINISHED);
    }
  }

  private synchronized void close(State last) {
    if (connection != null) {
      connection.setState(last);
      connection.close();
      connection = null;
    }
  }

  private final class Connection extends LauncherBackend {
    private final Runnable onStopRequest;

    Connection(Runnable onStopRequest) {
      this.onStopRequest = onStopRequest;
    }

    @Override
    public SparkConf conf() {
      return settings;
    }

    @Override
    public void onStopRequest() {
      try {
        LauncherLink.this.close(State.KILLED);
      } finally {
        onStopRequest.run();
      }
    }
  }
}
