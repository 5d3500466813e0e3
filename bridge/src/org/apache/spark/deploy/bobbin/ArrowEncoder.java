package org.apache.spark.deploy.bobbin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.flatbuffers.FlatBufferBuilder;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.Field;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.Int;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.apache.arrow.flatbuf.Utf8;
import org.apache.spark.deploy.bobbin.Message.Row;
import org.apache.spark.deploy.bobbin.Wire.Column;

/** Makes the frames of a handoff stream. */
final class ArrowEncoder {
  /** The validity bitmap of a column without nulls. */
  private static final byte[] ALL_VALID = {};

  private ArrowEncoder() {}

  static byte[] schema() {
    FlatBufferBuilder builder = new FlatBufferBuilder();
    int[] fields = new int[Column.values().length];
    for (Column column : Column.values()) {
      fields[column.ordinal()] = field(builder, column);
    }
    int fieldVector = Schema.createFieldsVector(builder, fields);
    int version =
        KeyValue.createKeyValue(
            builder, builder.createString(Wire.VERSION_KEY), builder.createString(Wire.VERSION));
    int metadata = Schema.createCustomMetadataVector(builder, new int[] {version});
    Schema.startSchema(builder);
    Schema.addFields(builder, fieldVector);
    Schema.addCustomMetadata(builder, metadata);
    return frame(builder, MessageHeader.Schema, Schema.endSchema(builder), new ArrayList<>());
  }

  /** Throws IllegalArgumentException for a message that is too large. */
  static byte[] batch(Message message) {
    List<Row> rows = message.rows;
    ByteBuffer profiles = Wire.littleEndian(new byte[Integer.BYTES * rows.size()]);
    ByteBuffer numbers = Wire.littleEndian(new byte[Long.BYTES * rows.size()]);
    for (Row row : rows) {
      profiles.putInt(row.profile);
      numbers.putLong(row.number);
    }
    List<byte[]> buffers = new ArrayList<>();
    addVariableWidth(buffers, rows, row -> row.field.getBytes(UTF_8));
    addFixedWidth(buffers, profiles);
    addVariableWidth(buffers, rows, row -> row.key.getBytes(UTF_8));
    addFixedWidth(buffers, numbers);
    addVariableWidth(buffers, rows, row -> row.value);

    long offset = bodyLength(buffers);
    if (offset > Wire.MAX_BODY_BYTES) {
      throw new IllegalArgumentException(
          "the message '" + message.kind() + "' to the ApplicationMaster has " + offset
              + " bytes and the limit is " + Wire.MAX_BODY_BYTES
              + "; pass large values as files, not as settings");
    }

    // A flatbuffer is built from its end, so vectors are filled last element first.
    FlatBufferBuilder builder = new FlatBufferBuilder();
    RecordBatch.startBuffersVector(builder, buffers.size());
    for (int i = buffers.size() - 1; i >= 0; i--) {
      offset -= padded(buffers.get(i).length);
      Buffer.createBuffer(builder, offset, buffers.get(i).length);
    }
    int bufferVector = builder.endVector();
    RecordBatch.startNodesVector(builder, Column.values().length);
    for (int i = 0; i < Column.values().length; i++) {
      FieldNode.createFieldNode(builder, rows.size(), 0);
    }
    int nodeVector = builder.endVector();
    RecordBatch.startRecordBatch(builder);
    RecordBatch.addLength(builder, rows.size());
    RecordBatch.addNodes(builder, nodeVector);
    RecordBatch.addBuffers(builder, bufferVector);
    return frame(builder, MessageHeader.RecordBatch, RecordBatch.endRecordBatch(builder), buffers);
  }

  private static int field(FlatBufferBuilder builder, Column column) {
    int name = builder.createString(column.label);
    int children = Field.createChildrenVector(builder, new int[0]);
    int type;
    if (column.type == Type.Int) {
      type = Int.createInt(builder, column.bits, true);
    } else {
      // Utf8 and Binary are both empty tables.
      Utf8.startUtf8(builder);
      type = Utf8.endUtf8(builder);
    }
    Field.startField(builder);
    Field.addName(builder, name);
    Field.addTypeType(builder, column.type);
    Field.addType(builder, type);
    Field.addChildren(builder, children);
    return Field.endField(builder);
  }

  private static void addFixedWidth(List<byte[]> buffers, ByteBuffer values) {
    buffers.add(ALL_VALID);
    buffers.add(values.array());
  }

  private static void addVariableWidth(
      List<byte[]> buffers, List<Row> rows, Function<Row, byte[]> cell) {
    ByteBuffer offsets = Wire.littleEndian(new byte[Integer.BYTES * (rows.size() + 1)]).putInt(0);
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    for (Row row : rows) {
      byte[] bytes = cell.apply(row);
      data.write(bytes, 0, bytes.length);
      offsets.putInt(data.size());
    }
    addFixedWidth(buffers, offsets);
    buffers.add(data.toByteArray());
  }

  private static byte[] frame(
      FlatBufferBuilder builder, byte headerType, int header, List<byte[]> buffers) {
    int bodyLength = (int) bodyLength(buffers);
    org.apache.arrow.flatbuf.Message.startMessage(builder);
    org.apache.arrow.flatbuf.Message.addVersion(builder, MetadataVersion.V5);
    org.apache.arrow.flatbuf.Message.addHeaderType(builder, headerType);
    org.apache.arrow.flatbuf.Message.addHeader(builder, header);
    org.apache.arrow.flatbuf.Message.addBodyLength(builder, bodyLength);
    builder.finish(org.apache.arrow.flatbuf.Message.endMessage(builder));
    byte[] metadata = builder.sizedByteArray();

    int metadataLength = padded(metadata.length);
    ByteBuffer frame = Wire.littleEndian(new byte[Wire.PREFIX_BYTES + metadataLength + bodyLength]);
    frame.putInt(Wire.CONTINUATION).putInt(metadataLength);
    putPadded(frame, metadata);
    for (byte[] buffer : buffers) {
      putPadded(frame, buffer);
    }
    return frame.array();
  }

  private static long bodyLength(List<byte[]> buffers) {
    long length = 0;
    for (byte[] buffer : buffers) {
      length += padded(buffer.length);
    }
    return length;
  }

  private static void putPadded(ByteBuffer frame, byte[] bytes) {
    frame.put(bytes).position(padded(frame.position()));
  }

  private static int padded(int length) {
    return (length + 7) & ~7;
  }
}
