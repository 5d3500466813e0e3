package org.apache.spark.deploy.bobbin;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.Field;
import org.apache.arrow.flatbuf.Int;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.apache.spark.deploy.bobbin.Message.Row;
import org.apache.spark.deploy.bobbin.Wire.Column;

/** Reads a handoff stream. */
final class ArrowDecoder {
  // Every column has a validity buffer. Then come its values, or its offsets and its data.
  private static final int FIELD_OFFSETS = 1;
  private static final int PROFILES = 4;
  private static final int KEY_OFFSETS = 6;
  private static final int NUMBERS = 9;
  private static final int VALUE_OFFSETS = 11;
  private static final int BUFFERS = 13;

  private static final String MALFORMED = "malformed Arrow message";

  private final DataInputStream in;
  private boolean schemaRead;

  ArrowDecoder(InputStream in) {
    this.in = new DataInputStream(in);
  }

  /**
   * Blocks for the next message.
   *
   * @throws EOFException when the peer is gone, with the end mark or without
   */
  Message read() throws IOException {
    try {
      if (!schemaRead) {
        org.apache.arrow.flatbuf.Message frame = readMetadata(MessageHeader.Schema);
        readBytes(frame.bodyLength(), Wire.MAX_BODY_BYTES);
        checkSchema((Schema) frame.header(new Schema()));
        schemaRead = true;
      }
      org.apache.arrow.flatbuf.Message frame = readMetadata(MessageHeader.RecordBatch);
      byte[] body = readBytes(frame.bodyLength(), Wire.MAX_BODY_BYTES);
      return message((RecordBatch) frame.header(new RecordBatch()), body);
    } catch (RuntimeException e) {
      // Flatbuffers checks nothing, so a bad offset shows as an access out of range.
      throw new IOException(MALFORMED, e);
    }
  }

  private org.apache.arrow.flatbuf.Message readMetadata(byte headerType) throws IOException {
    ByteBuffer prefix = Wire.littleEndian(readBytes(Wire.PREFIX_BYTES, Wire.PREFIX_BYTES));
    if (prefix.getInt() != Wire.CONTINUATION) {
      throw new IOException("the peer sent bytes that are not Arrow IPC");
    }
    int length = prefix.getInt();
    if (length == 0) {
      throw new EOFException();
    }
    org.apache.arrow.flatbuf.Message frame =
        org.apache.arrow.flatbuf.Message.getRootAsMessage(
            Wire.littleEndian(readBytes(length, Wire.MAX_METADATA_BYTES)));
    if (frame.headerType() != headerType) {
      throw new IOException("the stream is not one schema followed by record batches");
    }
    return frame;
  }

  private byte[] readBytes(long length, int limit) throws IOException {
    if (length < 0 || length > limit) {
      throw new IOException("a message claims " + length + " bytes; the limit is " + limit);
    }
    byte[] bytes = new byte[(int) length];
    in.readFully(bytes);
    return bytes;
  }

  private static void checkSchema(Schema schema) throws IOException {
    String version = "none";
    for (int i = 0; i < schema.customMetadataLength(); i++) {
      KeyValue pair = schema.customMetadata(i);
      if (text(pair.keyAsByteBuffer()).equals(Wire.VERSION_KEY)) {
        version = text(pair.valueAsByteBuffer());
      }
    }
    if (!version.equals(Wire.VERSION)) {
      throw new IOException(
          "the peer speaks handoff version " + version + " and this bridge version " + Wire.VERSION
              + "; take both from one Bobbin release");
    }
    for (Column column : Column.values()) {
      if (schema.fieldsLength() != Column.values().length
          || !matches(schema.fields(column.ordinal()), column)) {
        throw new IOException("the peer's columns are not those of handoff version " + version);
      }
    }
  }

  private static boolean matches(Field field, Column column) {
    return text(field.nameAsByteBuffer()).equals(column.label)
        && field.typeType() == column.type
        && (column.type != Type.Int || ((Int) field.type(new Int())).bitWidth() == column.bits);
  }

  /** Flatbuffers' own string accessors allocate the claimed length before they check it. */
  private static String text(ByteBuffer bytes) {
    return UTF_8.decode(bytes).toString();
  }

  private static Message message(RecordBatch batch, byte[] body) throws IOException {
    if (batch.compression() != null) {
      throw new IOException("a message is compressed");
    }
    if (batch.buffersLength() != BUFFERS || batch.nodesLength() != Column.values().length) {
      throw new IOException(MALFORMED);
    }
    for (Column column : Column.values()) {
      if (batch.nodes(column.ordinal()).nullCount() != 0) {
        throw new IOException("column " + column.label + " holds a null");
      }
    }
    ByteBuffer[] buffers = new ByteBuffer[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
      Buffer place = batch.buffers(i);
      buffers[i] =
          ByteBuffer.wrap(body, Math.toIntExact(place.offset()), Math.toIntExact(place.length()))
              .slice()
              .order(ByteOrder.LITTLE_ENDIAN);
    }
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < batch.length(); i++) {
      rows.add(
          new Row(
              new String(cell(buffers, FIELD_OFFSETS, i), UTF_8),
              buffers[PROFILES].getInt(Integer.BYTES * i),
              new String(cell(buffers, KEY_OFFSETS, i), UTF_8),
              buffers[NUMBERS].getLong(Long.BYTES * i),
              cell(buffers, VALUE_OFFSETS, i)));
    }
    if (rows.isEmpty() || !rows.get(0).field.equals(Message.KIND)) {
      throw new IOException("a message does not start with its kind");
    }
    return new Message(rows);
  }

  private static byte[] cell(ByteBuffer[] buffers, int offsets, int row) {
    ByteBuffer data = buffers[offsets + 1].duplicate();
    data.limit(buffers[offsets].getInt(Integer.BYTES * (row + 1)));
    data.position(buffers[offsets].getInt(Integer.BYTES * row));
    byte[] bytes = new byte[data.remaining()];
    data.get(bytes);
    return bytes;
  }
}
