import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.net.URI;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FileChecksum;
import org.apache.hadoop.fs.MD5MD5CRC32GzipFileChecksum;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.io.MD5Hash;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;

/**
 * A file system that Bobbin has never heard of: vault://HOST/PATH is the local PATH, for those who
 * have the key in their settings or credentials.
 * The host "summed" has checksums, "grudging" throws for them, and others have none.
 * A file whose name starts with "sealed" can be listed but not read where fs.vault.sealed is set.
 * One with "growing" changes when it is opened, and one with "stuck" never opens. Each read and
 * checksum adds a line to fs.vault.journal.
 */
public final class Vault extends RawLocalFileSystem {
  private URI uri;

  @Override
  public void initialize(URI name, Configuration site) throws IOException {
    super.initialize(name, site);
    uri = URI.create("vault://" + name.getAuthority());
    byte[] brought = UserGroupInformation.getCurrentUser().getCredentials().getSecretKey(new Text("vault"));
    String key = brought != null ? new String(brought, UTF_8) : new String(site.getPassword("fs.vault.account.key"));
    if (!key.equals("open-sesame")) {
      throw new AccessDeniedException(uri.toString(), null, key + " is not the key");
    }
  }

  @Override
  public String getScheme() {
    return "vault";
  }

  @Override
  public URI getUri() {
    return uri == null ? URI.create("vault:///") : uri;
  }

  @Override
  public FileChecksum getFileChecksum(Path path) throws IOException {
    note("checksum of " + path.getName(), 1);
    if (uri.getHost().equals("grudging")) {
      throw new UnsupportedOperationException("no checksums");
    }
    if (!uri.getHost().equals("summed")) {
      return null;
    }
    return new MD5MD5CRC32GzipFileChecksum(0, 0, MD5Hash.digest(Files.readAllBytes(pathToFile(path).toPath())));
  }

  @Override
  public Token<?> getDelegationToken(String renewer) throws IOException {
    byte[] owner = UserGroupInformation.getCurrentUser().toString().getBytes(UTF_8);
    return new Token<>(UUID.randomUUID().toString().getBytes(UTF_8), owner, new Text("VAULT"), new Text(getCanonicalServiceName()));
  }

  @Override
  public String getCanonicalServiceName() {
    return uri.toString();
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    if (path.getName().startsWith("sealed") && getConf().getBoolean("fs.vault.sealed", false)) {
      throw new AccessDeniedException(path.toString());
    }
    if (path.getName().startsWith("growing")) {
      Files.write(pathToFile(path).toPath(), new byte[1], APPEND);
    }
    while (path.getName().startsWith("stuck")) {
      LockSupport.park();
    }
    FSDataInputStream content = super.open(path, bufferSize);
    return new FSDataInputStream(
        new FSInputStream() {
          private long count;

          @Override
          public int read() throws IOException {
            int next = content.read();
            count += next < 0 ? 0 : 1;
            return next;
          }

          @Override
          public void seek(long position) throws IOException {
            content.seek(position);
          }

          @Override
          public long getPos() throws IOException {
            return content.getPos();
          }

          @Override
          public boolean seekToNewSource(long position) {
            return false;
          }

          @Override
          public void close() throws IOException {
            content.close();
            note(path.getName(), count);
          }
        });
  }

  private void note(String name, long count) throws IOException {
    String line = name + "\t" + count + "\t" + UserGroupInformation.getCurrentUser();
    Files.write(Paths.get(getConf().get("fs.vault.journal")), Arrays.asList(line), CREATE, APPEND);
  }
}
