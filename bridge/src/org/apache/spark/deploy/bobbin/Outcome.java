package org.apache.spark.deploy.bobbin;

import java.io.PrintWriter;
import java.io.StringWriter;
import org.apache.spark.SparkUserAppException;

/** How the driver ended. The exit codes are those of Spark's ApplicationMaster and spark-submit. */
final class Outcome {
  static final Outcome SUCCESS = new Outcome(0, "", false);

  private static final int GAVE_UP = 1;
  private static final int SET_UP_FAILED = 10;
  private static final int MAIN_THREW = 15;
  private static final int AM_GONE = 17;
  private static final int CANNOT_RUN = 101;

  /** Keeps the message within the handoff's limit, whatever an exception holds. */
  private static final int MAX_CAUSE_CHARS = 1 << 20;

  final int exitCode;
  final String cause;
  private final boolean permanent;

  private Outcome(int exitCode, String cause, boolean permanent) {
    this.exitCode = exitCode;
    this.cause = cause.substring(0, Math.min(cause.length(), MAX_CAUSE_CHARS));
    this.permanent = permanent;
  }

  static Outcome setUpFailed(Throwable e) {
    return new Outcome(SET_UP_FAILED, "The driver could not be set up: " + trace(e), false);
  }

  static Outcome amGone(String cause) {
    return new Outcome(AM_GONE, cause, false);
  }

  static Outcome cannotRun(String mainClass, String problem) {
    return new Outcome(CANNOT_RUN, "Cannot run class " + mainClass + ": " + problem, true);
  }

  static Outcome javaTooOld(String mainClass, UnsupportedClassVersionError e) {
    return cannotRun(
        mainClass,
        e.getMessage() + "; compile for Java " + System.getProperty("java.specification.version")
            + ", or point spark.yarn.appMasterEnv.JAVA_HOME and spark.executorEnv.JAVA_HOME"
            + " at a newer Java");
  }

  static Outcome mainThrew(String mainClass, Throwable e) {
    if (e instanceof SparkUserAppException) {
      return exited(((SparkUserAppException) e).exitCode(), null);
    }
    if (e instanceof UnsupportedClassVersionError) {
      return javaTooOld(mainClass, (UnsupportedClassVersionError) e);
    }
    return exited(MAIN_THREW, e);
  }

  /** The user's code failed, with this exception or with none (null). */
  static Outcome exited(int exitCode, Throwable e) {
    String cause =
        e == null
            ? "User application exited with status " + exitCode
            : "User class threw exception: " + trace(e);
    return new Outcome(exitCode, cause, false);
  }

  static Outcome stoppedWith(int exitCode) {
    return new Outcome(exitCode, "The SparkContext was stopped with exit code " + exitCode, false);
  }

  static Outcome signalled(Jvm.Signal signal) {
    return new Outcome(signal.exitCode, "The driver was ended by " + signal, false);
  }

  static Outcome gaveUp(String cause) {
    return new Outcome(GAVE_UP, cause, false);
  }

  Message message() {
    return Message.of("outcome")
        .put("exit_code", exitCode)
        .put("cause", cause)
        .put("permanent", permanent);
  }

  private static String trace(Throwable e) {
    StringWriter text = new StringWriter();
    e.printStackTrace(new PrintWriter(text));
    return text.toString().trim();
  }
}
