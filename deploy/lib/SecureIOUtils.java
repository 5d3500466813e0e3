package org.apache.hadoop.io;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;

/**
 * Stands in for Hadoop's class in the test cluster's secure NodeManagers.
 *
 * <p>To serve or aggregate a log, they check through libhadoop.so that the submitter owns it. Maven
 * has no such library, and here one account runs every container.
 */
public class SecureIOUtils {
  public static FileInputStream openForRead(File file, String owner, String group)
      throws IOException {
    return new FileInputStream(file);
  }
}
