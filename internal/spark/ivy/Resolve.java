import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/**
 * Calls the method by which spark-submit resolves --packages. In the folder that its argument names
 * it reads "request", and writes "jars" or "failure". Lists are separated by NUL.
 *
 * <p>It uses reflection because the method's result has another type in each Scala release.
 */
public final class Resolve {
  private Resolve() {}

  public static void main(String[] args) throws Exception {
    Path dir = Paths.get(args[0]);
    String[] request = new String(Files.readAllBytes(dir.resolve("request")), UTF_8).split("\0", -1);
    for (int i = 0; i < request.length; i++) {
      request[i] = request[i].isEmpty() ? null : request[i];
    }
    Class<?> text = String.class;
    Class<?> option = Class.forName("scala.Option");
    Method resolve =
        Class.forName("org.apache.spark.util.DependencyUtils")
            .getMethod("resolveMavenDependencies", boolean.class, text, text, text, text, option);
    Object settings = option.getMethod("apply", Object.class).invoke(null, request[4]);
    try {
      Object jars = resolve.invoke(null, true, request[0], request[1], request[2], request[3], settings);
      Method join = Class.forName("scala.collection.Seq").getMethod("mkString", text);
      Files.write(dir.resolve("jars"), ((String) join.invoke(jars, "\0")).getBytes(UTF_8));
    } catch (InvocationTargetException e) {
      StringBuilder failure = new StringBuilder();
      for (Throwable cause = e.getCause(); cause != null; cause = cause.getCause()) {
        failure.append(failure.length() == 0 ? "" : ": ");
        failure.append(cause.getMessage() == null ? cause : cause.getMessage());
      }
      Files.write(dir.resolve("failure"), failure.toString().getBytes(UTF_8));
    }
    System.exit(0); // a resolver may have left a thread
  }
}
