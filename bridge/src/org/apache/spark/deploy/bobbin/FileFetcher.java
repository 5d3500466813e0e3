package org.apache.spark.deploy.bobbin;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileChecksum;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.SparkConf;

/**
 * Finds and copies a job's files with Hadoop's own clients, on the submitter's machine. Its
 * arguments are a file of settings and a folder. There it reads "names", which are URLs without
 * escapes, "code", those among them that are worth a version, and "kept", the versions of which the
 * submitter has copies. It writes the copies and "answer", or else "failure". Each field of these
 * files ends in NUL.
 *
 * <p>A row of the answer has a name's index, its kind, and for a "file" or each "match" of a
 * pattern its path, its version if it has one, and the name of its copy if it needed one. A failure
 * is a name's index, what has failed ("missing", "local" or "remote"), and the cause.
 */
public final class FileFetcher {
  private static final int THREADS = 8;

  private final File dir;
  private final ExecutorService workers = Executors.newFixedThreadPool(THREADS);
  private final Set<String> kept;
  /** The index of the name that a failure would be about. */
  private int current;

  private FileFetcher(File dir) throws IOException {
    this.dir = dir;
    kept = new HashSet<>(read("kept"));
  }

  public static void main(String[] args) {
    try {
      DriverMain.loadIntoSystemProperties(args[0]);
      SparkConf settings = new SparkConf();
      Configuration site = Releases.hadoopConfiguration(settings);
      Login.fromKeytab(settings);
      new FileFetcher(new File(args[1])).run(site);
    } catch (Throwable e) {
      e.printStackTrace();
      System.exit(1);
    }
    Runtime.getRuntime().halt(0); // nothing was written that a connector would have to flush
  }

  private void run(Configuration site) throws IOException {
    List<String> names = read("names");
    try {
      answer(names, site);
    } catch (Exception | LinkageError e) {
      boolean local = e.getCause() instanceof LocalFailure;
      Throwable first = e instanceof ExecutionException ? e.getCause() : e;
      fail(local ? "local" : "remote", causes(local ? first.getCause() : first));
    }
  }

  /** Returns an exception and its causes, without those that one before has quoted. */
  static String causes(Throwable first) {
    StringBuilder causes = new StringBuilder();
    for (Throwable cause = first; cause != null; cause = cause.getCause()) {
      if (causes.indexOf(cause.toString()) < 0) {
        causes.append(causes.length() == 0 ? "" : ": ").append(cause);
      }
    }
    return causes.toString();
  }

  private void fail(String what, String causes) throws IOException {
    for (File copy : dir.listFiles((ignored, name) -> name.startsWith("copy-"))) {
      copy.delete(); // the disk may be full
    }
    write("failure", Arrays.asList(String.valueOf(current), what, causes));
  }

  /** All names are looked up first, so that a mistake in one costs no copy of the others. */
  private void answer(List<String> names, Configuration site) throws Exception {
    List<FileSystem> systems = new ArrayList<>();
    List<Future<Found>> lookups = new ArrayList<>();
    for (current = 0; current < names.size(); current++) {
      Path path = new Path(names.get(current));
      FileSystem system = path.getFileSystem(site);
      systems.add(system);
      lookups.add(workers.submit(() -> new Found(system, path)));
    }
    for (current = 0; current < names.size(); current++) {
      if (lookups.get(current).get().kind == null) {
        fail("missing", "");
        return;
      }
    }
    Set<String> code = new HashSet<>(read("code"));
    Map<Path, Future<List<String>>> copies = new HashMap<>();
    for (current = 0; current < names.size(); current++) {
      FileSystem system = systems.get(current);
      boolean isCode = code.contains(names.get(current));
      for (FileStatus file : lookups.get(current).get().files) {
        copies.computeIfAbsent(
            file.getPath(), path -> workers.submit(() -> copy(system, file, isCode)));
      }
    }
    List<String> rows = new ArrayList<>();
    for (current = 0; current < names.size(); current++) {
      Found found = lookups.get(current).get();
      String index = String.valueOf(current);
      if (!found.kind.equals("file")) {
        rows.addAll(Arrays.asList(index, found.kind, "", "", ""));
      }
      for (FileStatus file : found.files) {
        String kind = found.kind.equals("file") ? "file" : "match";
        rows.addAll(Arrays.asList(index, kind, file.getPath().toUri().getPath()));
        rows.addAll(copies.get(file.getPath()).get());
      }
    }
    write("answer", rows);
  }

  /** What a name stands for: a "file", a "folder", or a "pattern" that is no file's name, or null. */
  private static final class Found {
    final List<FileStatus> files = new ArrayList<>();
    String kind = "pattern";

    Found(FileSystem system, Path path) throws IOException {
      FileStatus[] all;
      try {
        all = new FileStatus[] {system.getFileStatus(path)};
        kind = all[0].isDirectory() ? "folder" : "file";
      } catch (FileNotFoundException e) {
        all = path.toUri().getPath().matches("(?s).*[*?\\[{].*") ? system.globStatus(path) : null;
        if (all == null) {
          kind = null;
          return;
        }
      }
      Arrays.stream(all).filter(file -> !file.isDirectory()).sorted().forEach(files::add);
    }
  }

  /** Returns a file's version and the name of its copy. */
  private List<String> copy(FileSystem system, FileStatus found, boolean isCode)
      throws IOException {
    Path path = found.getPath();
    String version = isCode ? version(system, found) : "";
    if (kept.contains(version) && found.getLen() > 0) {
      // Leave to list a file is not leave to read it, and the job may have other keys than the last.
      try (FSDataInputStream content = system.open(path)) {
        content.readFully(found.getLen() - 1, new byte[1]);
      }
      return Arrays.asList(version, "");
    }
    FileStatus before = system.getFileStatus(path); // a listing may be old by now
    version = version.isEmpty() ? "" : version(system, before);
    String name = "copy-" + UUID.randomUUID();
    long length;
    try (FSDataInputStream content = system.open(path)) {
      length = save(content, new File(dir, name));
    }
    FileStatus after = system.getFileStatus(path);
    String confirmed = version.isEmpty() ? "" : version(system, after);
    if (length != after.getLen()
        || before.getModificationTime() != after.getModificationTime()
        || !confirmed.isEmpty() && !confirmed.equals(version)) {
      throw new IOException(path + " changed while it was copied; submit again once it is complete");
    }
    return Arrays.asList(confirmed, name);
  }

  /** A fault of this machine's disk, and not of the store. */
  private static final class LocalFailure extends IOException {
    private static final long serialVersionUID = 1;

    LocalFailure(IOException cause) {
      super(cause);
    }
  }

  private static long save(InputStream content, File copy) throws IOException {
    byte[] buffer = new byte[1 << 16];
    boolean reading = false;
    try (OutputStream out = new FileOutputStream(copy)) {
      while (true) {
        reading = true;
        int count = content.read(buffer);
        reading = false;
        if (count < 0) {
          return copy.length();
        }
        out.write(buffer, 0, count);
      }
    } catch (IOException e) {
      throw reading ? e : new LocalFailure(e);
    }
  }

  /**
   * Returns what changes whenever a file's content does, or "" if its file system has no such
   * thing. Length and time alone will not do: a rebuilt jar can keep both.
   */
  private static String version(FileSystem system, FileStatus file) throws IOException {
    String tag = tag(file);
    if (tag == null) {
      try {
        FileChecksum sum = system.getFileChecksum(file.getPath());
        if (sum == null || sum.getLength() == 0) {
          return "";
        }
        tag = sum.getAlgorithmName() + Arrays.toString(sum.getBytes());
      } catch (IOException | RuntimeException e) {
        return ""; // Spark asks for none, so a site may well refuse it
      }
    }
    // A listing may be more exact about the time than an answer about one file, and quote the tag.
    long seconds = file.getModificationTime() / 1000;
    String all = file.getPath() + " " + file.getLen() + " " + seconds + " " + tag.replace("\"", "");
    // One user of a gateway could name a store of their own that imitates another's.
    String user = UserGroupInformation.getCurrentUser().getUserName();
    return UUID.nameUUIDFromBytes((user + " " + all).getBytes(UTF_8)).toString();
  }

  /** Connectors have had a common interface for this only since Hadoop 3.3.2. */
  private static String tag(FileStatus file) {
    for (String name : new String[] {"getEtag", "getETag", "getVersionId"}) {
      try {
        Method getter = file.getClass().getMethod(name);
        getter.setAccessible(true);
        Object tag = getter.invoke(file);
        if (tag != null && !tag.toString().replace("\"", "").isEmpty()) {
          return tag.toString();
        }
      } catch (ReflectiveOperationException e) {
        // It may have the next.
      }
    }
    return null;
  }

  private List<String> read(String name) throws IOException {
    String text = new String(Files.readAllBytes(new File(dir, name).toPath()), UTF_8);
    List<String> fields = Arrays.asList(text.split("\0", -1));
    return fields.subList(0, fields.size() - 1);
  }

  private void write(String name, List<String> fields) throws IOException {
    Files.write(new File(dir, name).toPath(), (String.join("\0", fields) + "\0").getBytes(UTF_8));
  }
}
