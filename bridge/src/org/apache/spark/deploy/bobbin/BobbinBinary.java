package org.apache.spark.deploy.bobbin;

import java.io.File;
import java.net.URISyntaxException;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;

/** Finds the program "bobbin" for a client-mode driver. */
final class BobbinBinary {
  private static final String SETTING = "spark.bobbin.binary";
  private static final String VARIABLE = "BOBBIN_BINARY";

  private BobbinBinary() {}

  /** Returns an absolute path. A setting or variable that names no program is an error. */
  static String find(SparkConf settings) {
    String set = settings.get(SETTING, "");
    if (!set.isEmpty()) {
      return named(SETTING, set);
    }
    String exported = System.getenv().getOrDefault(VARIABLE, "");
    if (!exported.isEmpty()) {
      return named(VARIABLE, exported);
    }
    for (String folder : folders()) {
      File file = new File(folder, "bobbin");
      if (!folder.isEmpty() && isProgram(file)) {
        return file.getAbsolutePath();
      }
    }
    throw new IllegalStateException(
        "There is no bobbin beside Bobbin's bridge jar or on PATH; give its path in " + SETTING
            + " or " + VARIABLE + ", or set spark.bobbin.enabled=false to use Spark's own client");
  }

  private static String named(String source, String path) {
    File file = new File(path);
    if (!isProgram(file)) {
      throw new IllegalStateException(
          source + " is '" + path + "', which is no executable file; give the path of bobbin");
    }
    return file.getAbsolutePath();
  }

  private static boolean isProgram(File file) {
    return file.isFile() && file.canExecute();
  }

  private static List<String> folders() {
    List<String> folders = new ArrayList<>();
    CodeSource jar = BobbinBinary.class.getProtectionDomain().getCodeSource();
    try {
      if (jar != null && jar.getLocation() != null) {
        folders.add(new File(jar.getLocation().toURI()).getParent());
      }
    } catch (URISyntaxException | IllegalArgumentException notAFile) {
      // A jar inside another has no folder.
    }
    for (String folder : System.getenv().getOrDefault("PATH", "").split(File.pathSeparator)) {
      folders.add(folder);
    }
    return folders;
  }
}
