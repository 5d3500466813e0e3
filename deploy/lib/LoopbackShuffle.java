import java.lang.reflect.Field;
import java.net.InetAddress;
import org.apache.spark.network.yarn.YarnShuffleService;

/**
 * Spark's shuffle service, kept on loopback for the test cluster.
 *
 * <p>The service always listens on the wildcard address and has no setting for it. So this
 * redefines that address, in the NodeManager's JVM only.
 */
public class LoopbackShuffle extends YarnShuffleService {
  public LoopbackShuffle() throws ReflectiveOperationException {
    Field impl = InetAddress.class.getDeclaredField("impl");
    impl.setAccessible(true);
    Field wildcard = impl.get(null).getClass().getDeclaredField("anyLocalAddress");
    wildcard.setAccessible(true);
    wildcard.set(impl.get(null), InetAddress.getLoopbackAddress());
  }
}
