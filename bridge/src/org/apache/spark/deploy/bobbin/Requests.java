package org.apache.spark.deploy.bobbin;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ExecutorResourceRequest;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages.KillExecutors;
import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages.RequestExecutors;
import scala.Option;
import scala.Tuple2;

/** Puts Spark's state and requests into handoff messages. */
final class Requests {
  private Requests() {}

  static Message ready(SparkContext context, byte[] credentials, int lastExecutor) {
    SparkConf settings = context.conf();
    Option<String> ui = context.uiWebUrl();
    return withSettings("ready", settings)
        .put("host", settings.get("spark.driver.host"))
        .put("port", Integer.parseInt(settings.get("spark.driver.port")))
        .put("ui", ui.isDefined() ? ui.get() : "")
        .put("credentials", credentials)
        .put("last_executor", lastExecutor);
  }

  static Message withSettings(String kind, SparkConf settings) {
    Message message = Message.of(kind);
    for (Tuple2<String, String> setting : settings.getAll()) {
      message.putEntry("setting", setting._1(), setting._2());
    }
    return message;
  }

  static Message want(RequestExecutors request, SparkConf settings) {
    Map<ResourceProfile, Integer> totals = Releases.map(request.resourceProfileToTotalExecs());
    Map<Integer, Integer> localTasks =
        Releases.map(request.numLocalityAwareTasksPerResourceProfileId());
    Map<Integer, Object> hostTasks = Releases.map(request.hostToLocalTaskCount());
    List<ResourceProfile> profiles = new ArrayList<>(totals.keySet());
    profiles.sort(Comparator.comparingInt(ResourceProfile::id));

    Message want = Message.of("want");
    for (ResourceProfile profile : profiles) {
      int id = profile.id();
      want.putForProfile(id, "profile.count", "", totals.get(profile))
          .putForProfile(id, "profile.tasks_per_executor", "", profile.maxTasksPerExecutor(settings))
          .putForProfile(id, "profile.local_tasks", "", localTasks.getOrDefault(id, 0));
      Releases.<String, ExecutorResourceRequest>map(profile.executorResources())
          .forEach((name, need) -> want.putForProfile(id, "profile.resource", name, need.amount()));
      if (hostTasks.containsKey(id)) {
        Releases.<String, Integer>map(hostTasks.get(id))
            .forEach((host, tasks) -> want.putForProfile(id, "profile.host_tasks", host, tasks));
      }
    }
    for (String host : Releases.<String>list(request.excludedNodes())) {
      want.put("excluded_host", host);
    }
    return want;
  }

  static Message kill(KillExecutors request) {
    Message kill = Message.of("kill");
    for (String executor : Releases.executorIds(request)) {
      kill.put("executor", Integer.parseInt(executor));
    }
    return kill;
  }
}
