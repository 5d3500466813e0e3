package org.apache.spark.deploy.bobbin;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.arrow.flatbuf.Type;

/**
 * What {@link ArrowEncoder} and {@link ArrowDecoder} agree on. A stream is a row of frames:
 *
 * <pre>0xffffffff | metadata length, int32 little-endian | metadata, a flatbuffer | body</pre>
 *
 * <p>Both use only Arrow's format classes, on the heap. Arrow's vectors need an allocator that is
 * slow to start and that fails on Spark 3.5 with Java 21.
 */
final class Wire {
  static final String VERSION_KEY = "bobbin.handoff.version";
  static final String VERSION = "1";

  static final int CONTINUATION = 0xffffffff;
  static final int PREFIX_BYTES = 8;
  static final int MAX_METADATA_BYTES = 64 << 10;
  static final int MAX_BODY_BYTES = 16 << 20;

  /** The schema's columns, in order. */
  enum Column {
    FIELD("field", Type.Utf8, 0),
    PROFILE("profile", Type.Int, 32),
    KEY("key", Type.Utf8, 0),
    NUMBER("number", Type.Int, 64),
    VALUE("value", Type.Binary, 0);

    final String label;
    final byte type;
    final int bits;

    Column(String label, byte type, int bits) {
      this.label = label;
      this.type = type;
      this.bits = bits;
    }
  }

  private Wire() {}

  static ByteBuffer littleEndian(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
