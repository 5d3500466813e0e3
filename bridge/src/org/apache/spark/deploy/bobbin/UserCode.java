package org.apache.spark.deploy.bobbin;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.util.ChildFirstURLClassLoader;
import org.apache.spark.util.MutableURLClassLoader;

/** Finds and runs the user's main method. */
final class UserCode {
  private static final String LOCAL = "local:";
  private static final Pattern VARIABLE =
      Pattern.compile("\\$([A-Za-z_]\\w*)|\\$\\{([A-Za-z_]\\w*)}|\\{\\{([A-Za-z_]\\w*)}}");

  private UserCode() {}

  /** Loads the jars that executors will find through the same settings. */
  static ClassLoader classLoader(SparkConf settings) throws MalformedURLException {
    List<URL> jars = new ArrayList<>();
    String mainJar = settings.get("spark.yarn.user.jar", "");
    jars.add(locate(mainJar.startsWith(LOCAL) ? mainJar : "__app__.jar", settings));
    for (String jar : settings.get("spark.yarn.secondary.jars", "").split(",")) {
      if (!jar.trim().isEmpty()) {
        jars.add(locate(jar.trim(), settings));
      }
    }
    URL[] urls = jars.toArray(new URL[0]);
    ClassLoader spark = UserCode.class.getClassLoader();
    if (settings.getBoolean("spark.driver.userClassPathFirst", false)) {
      return new ChildFirstURLClassLoader(urls, spark);
    }
    return new MutableURLClassLoader(urls, spark);
  }

  /** A jar is a link in the working directory, or a "local:" path that every node has. */
  private static URL locate(String jar, SparkConf settings) throws MalformedURLException {
    String path = pathOf(jar);
    String onGateway = settings.get("spark.yarn.config.gatewayPath", null);
    String onNodes = settings.get("spark.yarn.config.replacementPath", null);
    if (jar.startsWith(LOCAL) && onGateway != null && onNodes != null) {
      path = path.replace(onGateway, onNodes);
    }
    return Paths.get(expandVariables(path)).toAbsolutePath().toUri().toURL();
  }

  private static String pathOf(String jar) {
    try {
      String path = new URI(jar).getPath();
      if (path != null) {
        return path;
      }
    } catch (URISyntaxException notEscaped) {
      // Then it is a plain name, as with a space in it.
    }
    return jar.startsWith(LOCAL) ? jar.substring(LOCAL.length()) : jar;
  }

  private static String expandVariables(String path) {
    StringBuffer expanded = new StringBuffer();
    Matcher variable = VARIABLE.matcher(path);
    while (variable.find()) {
      String name = variable.group().replaceAll("[${}]", "");
      variable.appendReplacement(
          expanded, Matcher.quoteReplacement(System.getenv().getOrDefault(name, "")));
    }
    return variable.appendTail(expanded).toString();
  }

  static Outcome run(ClassLoader loader, String mainClass, String[] arguments) {
    String noMain =
        "it has no public static main(String[]); give --class one that has, in Scala an object";
    Method main;
    try {
      main = Class.forName(mainClass, false, loader).getMethod("main", String[].class);
    } catch (ClassNotFoundException e) {
      return Outcome.cannotRun(
          mainClass, "it is not in the application's jars; check --class, with its package name");
    } catch (NoSuchMethodException e) {
      return Outcome.cannotRun(mainClass, noMain);
    } catch (UnsupportedClassVersionError e) {
      return Outcome.javaTooOld(mainClass, e);
    } catch (LinkageError e) {
      String problem = e.toString().split("\n", 2)[0];
      return Outcome.cannotRun(
          mainClass, problem + "; add what it needs with --jars, built for this Spark and Scala");
    }
    if (!Modifier.isStatic(main.getModifiers())) {
      return Outcome.cannotRun(mainClass, noMain);
    }
    try {
      // The java command, too, runs the main of a class that is not public.
      main.setAccessible(true);
      main.invoke(null, (Object) arguments);
      return Outcome.SUCCESS;
    } catch (InvocationTargetException e) {
      return Outcome.mainThrew(mainClass, e.getCause());
    } catch (IllegalAccessException | Error e) {
      // What the class's static initialiser throws is not wrapped.
      return Outcome.mainThrew(mainClass, e);
    }
  }
}
