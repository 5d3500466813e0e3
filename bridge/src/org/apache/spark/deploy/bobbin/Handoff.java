package org.apache.spark.deploy.bobbin;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * The driver's end of the conversation with the ApplicationMaster.
 *
 * <p>It takes streams, since an interrupt would close a channel. It works during shutdown hooks.
 */
final class Handoff {
  private final OutputStream out;
  private volatile Consumer<Message> receiver = message -> {};

  /** Guarded by this. */
  private boolean closed;

  Handoff(OutputStream out) {
    this.out = out;
  }

  /**
   * Writes the schema and starts reading. When reading ends, onEnd gets the handoff and the reason,
   * which is an EOFException if the peer is gone.
   */
  void start(InputStream in, EndListener onEnd) {
    write(ArrowEncoder.schema());
    Jvm.startDaemon("bobbin-handoff", () -> onEnd.ended(this, readUntilEnd(in)));
  }

  /** Told once, on the reading thread, that nothing more will be received. */
  interface EndListener {
    void ended(Handoff handoff, IOException reason);
  }

  /** Names who gets messages from now on. It runs on the reading thread and must not block. */
  void receiveWith(Consumer<Message> receiver) {
    this.receiver = receiver;
  }

  /**
   * Returns once the message is in the pipe, where it outlives this JVM, or false if nobody reads
   * the pipe any more.
   */
  boolean send(Message message) {
    return write(ArrowEncoder.batch(message));
  }

  /** Sends a message that nothing follows. */
  synchronized void closeWith(Message last) {
    send(last);
    close();
  }

  /** Ends the driver's stream. Reading goes on, so that the peer can finish undisturbed. */
  synchronized void close() {
    closed = true;
    try {
      out.close();
    } catch (IOException peerIsGone) {
      // It needs no telling, then.
    }
  }

  private synchronized boolean write(byte[] frame) {
    if (closed) {
      return false;
    }
    try {
      out.write(frame);
      out.flush();
      return true;
    } catch (IOException peerIsGone) {
      return false;
    }
  }

  private IOException readUntilEnd(InputStream in) {
    ArrowDecoder decoder = new ArrowDecoder(in);
    try {
      while (true) {
        deliver(decoder.read());
      }
    } catch (IOException e) {
      return e;
    }
  }

  /** Reading goes on whatever the receiver throws, or the peer's end would pass unnoticed. */
  private void deliver(Message message) {
    try {
      receiver.accept(message);
    } catch (Throwable e) {
      LoggerFactory.getLogger(Handoff.class)
          .warn("Could not act on the ApplicationMaster's message '" + message.kind() + "'", e);
    }
  }
}
