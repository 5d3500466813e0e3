package org.apache.spark.deploy.bobbin;

/** The threads and the shutdown of this JVM. */
final class Jvm {
  /** The signals on which a JVM shuts down. */
  enum Signal {
    SIGHUP(1),
    SIGINT(2),
    SIGTERM(15);

    final int exitCode;

    Signal(int number) {
      exitCode = 128 + number;
    }
  }

  private Jvm() {}

  static Thread startDaemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  static boolean shuttingDown() {
    try {
      Runtime.getRuntime().removeShutdownHook(new Thread("never added"));
      return false;
    } catch (IllegalStateException e) {
      return true;
    }
  }

  /** Returns the signal that is ending the JVM, or null. Its thread waits for the shutdown hooks. */
  static Signal endingSignal() {
    if (shuttingDown()) {
      for (Signal signal : Signal.values()) {
        if (thread(signal.name() + " handler") != null) {
          return signal;
        }
      }
    }
    return null;
  }

  /** Returns the first live thread of this name, or null. */
  static Thread thread(String name) {
    ThreadGroup root = Thread.currentThread().getThreadGroup();
    while (root.getParent() != null) {
      root = root.getParent();
    }
    // The count is an estimate, and what does not fit is left out.
    Thread[] threads = new Thread[2 * root.activeCount() + 16];
    for (int i = 0, count = root.enumerate(threads); i < count; i++) {
      if (threads[i].getName().equals(name)) {
        return threads[i];
      }
    }
    return null;
  }
}
