import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.concurrent.CountDownLatch;
import org.apache.hadoop.ipc.CallerContext;
import org.apache.hadoop.security.UserGroupInformation;

/** Main classes that make no SparkContext. */
public final class Endings {
  /** Reports its surroundings, and returns with a thread left running. */
  static final class Returns {
    public static void main(String[] arguments) throws Exception {
      ClassLoader loader = Thread.currentThread().getContextClassLoader();
      UserGroupInformation user = UserGroupInformation.getCurrentUser();
      System.out.println("thread " + Thread.currentThread().getName());
      System.out.println("user " + user.getUserName() + " " + user.getCredentials().getAllSecretKeys());
      System.out.println("caller " + CallerContext.getCurrent().getContext());
      System.out.println("loader " + loader.getClass().getSimpleName());
      System.out.println("resources " + has(loader, "linked.txt") + " " + has(loader, "local.txt"));
      System.out.println("first " + base64(System.getProperty("test.first")));
      System.out.println("both " + System.getProperty("test.both"));
      System.out.println("arguments " + base64(String.join("\0", arguments)));
      new Thread(Endings::waitForever).start();
    }
  }

  public static final class Throws {
    public static void main(String[] arguments) {
      throw new IllegalStateException("out of thread", new java.io.IOException("no spool"));
    }
  }

  public static final class FailsToInitialise {
    static final int SIZE = Integer.parseInt("large");

    public static void main(String[] arguments) {}
  }

  /** Exits from another thread, and then fails as a main does whose context was stopped under it. */
  public static final class Exits {
    public static void main(String[] arguments) throws Exception {
      Thread main = Thread.currentThread();
      CountDownLatch exiting = new CountDownLatch(1);
      Runtime.getRuntime().addShutdownHook(new Thread(() -> {
        exiting.countDown();
        try {
          main.join();
        } catch (InterruptedException e) {
          throw new IllegalStateException(e);
        }
      }));
      new Thread(() -> System.exit(7)).start();
      exiting.await();
      throw new IllegalStateException("only an effect");
    }
  }

  public static final class Waits {
    public static void main(String[] arguments) {
      waitForever();
    }
  }

  public static final class NotStatic {
    public void main(String[] arguments) {}
  }

  /** The test raises this class's version. */
  public static final class TooNew {}

  /** The test leaves this class out of the jar. */
  public static class Dropped {}

  public static final class NeedsDropped extends Dropped {}

  private static boolean has(ClassLoader loader, String resource) {
    return loader.getResource(resource) != null;
  }

  private static String base64(String text) {
    return Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.UTF_8));
  }

  private static void waitForever() {
    new java.util.concurrent.Semaphore(0).acquireUninterruptibly();
  }
}
