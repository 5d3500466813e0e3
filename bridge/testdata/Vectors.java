package org.apache.spark.deploy.bobbin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Usage: Vectors IN OUT. Prints the rows of IN, writes them to OUT, and tries the decoder on damaged copies. */
public final class Vectors {
  public static void main(String[] files) throws IOException {
    byte[] stream = Files.readAllBytes(Paths.get(files[0]));
    ByteArrayOutputStream copy = new ByteArrayOutputStream();
    copy.write(ArrowEncoder.schema());
    for (Message message : decode(stream)) {
      for (Message.Row row : message.rows) {
        System.out.println(row.field + "|" + row.profile + "|" + escape(row.key.getBytes(UTF_8))
            + "|" + row.number + "|" + escape(row.value));
      }
      copy.write(ArrowEncoder.batch(message));
    }
    Files.write(Paths.get(files[1]), copy.toByteArray());

    int refused = 0;
    for (int at = 0; at < stream.length; at += 4) {
      // A cut is the end of the stream. A huge length may be refused, but must not fill the small heap.
      decode(Arrays.copyOf(stream, at));
      byte[] damaged = stream.clone();
      Wire.littleEndian(damaged).putInt(at, 1 << 30);
      try {
        decode(damaged);
      } catch (IOException e) {
        refused++;
      }
    }
    if (refused == 0) {
      throw new AssertionError("no damage was noticed");
    }
    try {
      ArrowEncoder.batch(Message.of("credentials").put("credentials", new byte[Wire.MAX_BODY_BYTES]));
      throw new AssertionError("a message over the limit was encoded");
    } catch (IllegalArgumentException expected) {
      // The peer would have refused it.
    }
  }

  private static List<Message> decode(byte[] stream) throws IOException {
    ArrowDecoder decoder = new ArrowDecoder(new ByteArrayInputStream(stream));
    List<Message> messages = new ArrayList<>();
    try {
      while (true) {
        messages.add(decoder.read());
      }
    } catch (EOFException end) {
      return messages;
    }
  }

  private static String escape(byte[] bytes) {
    StringBuilder text = new StringBuilder();
    for (char c : new String(bytes, ISO_8859_1).toCharArray()) {
      text.append(c < ' ' || c > '~' || c == '%' || c == '|' ? String.format("%%%02X", (int) c) : c);
    }
    return text.toString();
  }
}
