import java.util.concurrent.CountDownLatch;
import org.apache.spark.SparkContext;
import org.apache.spark.launcher.SparkAppHandle;
import org.apache.spark.launcher.SparkLauncher;

/** Usage: Launches JVM_OPTIONS. Starts a driver through SparkLauncher, prints its states, and stops it once it runs. */
public final class Launches {
  public static void main(String[] arguments) throws Exception {
    CountDownLatch ended = new CountDownLatch(1);
    new SparkLauncher()
        .setMaster("yarn")
        .setPropertiesFile("client.properties")
        .setConf(SparkLauncher.DRIVER_EXTRA_CLASSPATH, "bridge.jar")
        .setConf(SparkLauncher.DRIVER_EXTRA_JAVA_OPTIONS, arguments[0])
        .setAppResource("__app__.jar")
        .setMainClass(Job.class.getName())
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .redirectOutput(ProcessBuilder.Redirect.INHERIT)
        .startApplication(new SparkAppHandle.Listener() {
          @Override
          public void stateChanged(SparkAppHandle handle) {
            if (handle.getState() != SparkAppHandle.State.CONNECTED) {
              System.out.println(handle.getState() + " " + handle.getAppId());
            }
            if (handle.getState() == SparkAppHandle.State.RUNNING) {
              handle.stop();
            } else if (handle.getState().isFinal()) {
              ended.countDown();
            }
          }

          @Override
          public void infoChanged(SparkAppHandle handle) {}
        });
    ended.await();
  }

  /** Runs until its context is stopped under it. */
  public static final class Job {
    public static void main(String[] arguments) throws Exception {
      SparkContext context = new SparkContext();
      while (!context.isStopped()) {
        Thread.sleep(20);
      }
    }
  }
}
