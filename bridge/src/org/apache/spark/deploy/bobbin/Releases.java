package org.apache.spark.deploy.bobbin;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkConf;
import org.apache.spark.api.python.PythonUtils;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.deploy.SparkSubmit$;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages.KillExecutors;
import org.apache.spark.scheduler.cluster.YarnSchedulerBackend;
import scala.Function1;
import scala.Function2;
import scala.Option;
import scala.Product;
import scala.Tuple2;
import scala.runtime.AbstractFunction1;
import scala.runtime.AbstractFunction2;

/**
 * Everything that differs between the Spark releases from 3.2 on, and between Scala 2.12 and 2.13.
 * The rest of the bridge calls only what has one signature in all of them.
 */
final class Releases {
  private Releases() {}

  /** Reads a Scala collection through the one interface that both Scala versions share. */
  @SuppressWarnings("unchecked")
  static <T> List<T> list(Object collection) {
    List<T> items = new ArrayList<>();
    scala.collection.Iterator<T> each = ((scala.collection.Iterable<T>) collection).iterator();
    while (each.hasNext()) {
      items.add(each.next());
    }
    return items;
  }

  static <K, V> Map<K, V> map(Object scalaMap) {
    Map<K, V> entries = new LinkedHashMap<>();
    for (Tuple2<K, V> entry : Releases.<Tuple2<K, V>>list(scalaMap)) {
      entries.put(entry._1(), entry._2());
    }
    return entries;
  }

  /** Scala's own ways to build a map have other signatures in 2.13. */
  static scala.collection.immutable.Map<String, String> scalaMap(Map<String, String> entries) {
    return PythonUtils.toScalaMap(entries);
  }

  /** The accessor returns a Seq, which is another class in Scala 2.13. */
  static List<String> executorIds(KillExecutors request) {
    return list(((Product) request).productElement(0));
  }

  /** The backend's accessor for this endpoint is private in 3.2. */
  static RpcEndpointRef schedulerEndpoint(RpcEnv rpc) {
    return rpc.setupEndpointRef(rpc.address(), YarnSchedulerBackend.ENDPOINT_NAME());
  }

  /** Older releases have no startBindings; their start does its work. */
  static void startBindings(YarnSchedulerBackend backend) {
    Method method = find(backend, "startBindings");
    if (method != null) {
      invoke(method, backend);
    }
  }

  /** The parameter's type is ReadOnlySparkConf in 4.1. */
  static Configuration hadoopConfiguration(SparkConf settings) {
    SparkHadoopUtil util = SparkHadoopUtil.get();
    return (Configuration) invoke(find(util, "newConfiguration"), util, settings);
  }

  /**
   * Tells the listener the code with which spark-submit is about to exit. From 4.1 on there may be
   * an exception too; otherwise that is null.
   */
  @SuppressWarnings("unchecked")
  static void beforeSparkSubmitExits(BiConsumer<Integer, Throwable> listener) {
    Object submit = SparkSubmit$.MODULE$;
    Object exit = invoke(find(submit, "exitFn"), submit);
    Object wrapper;
    if (exit instanceof Function1) {
      wrapper =
          new AbstractFunction1<Integer, Object>() {
            @Override
            public Object apply(Integer code) {
              listener.accept(code, null);
              return ((Function1<Integer, Object>) exit).apply(code);
            }
          };
    } else {
      wrapper =
          new AbstractFunction2<Integer, Option<Throwable>, Object>() {
            @Override
            public Object apply(Integer code, Option<Throwable> e) {
              listener.accept(code, e.isDefined() ? e.get() : null);
              return ((Function2<Integer, Option<Throwable>, Object>) exit).apply(code, e);
            }
          };
    }
    invoke(find(submit, "exitFn_$eq"), submit, wrapper);
  }

  private static Method find(Object target, String name) {
    for (Method method : target.getClass().getMethods()) {
      if (method.getName().equals(name)) {
        return method;
      }
    }
    return null;
  }

  private static Object invoke(Method method, Object target, Object... arguments) {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw new IllegalStateException(e.getCause());
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }
}
