import org.apache.hadoop.yarn.api.records.timeline.TimelineEntity;
import org.apache.hadoop.yarn.client.api.TimelineClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Writes to the timeline service with Hadoop's own client, which looks for a token among its user's. */
public final class PostEvent {
  public static void main(String[] none) throws Exception {
    TimelineEntity entity = new TimelineEntity();
    entity.setEntityType("mill");
    entity.setEntityId("bobbin");
    entity.setStartTime(1L);
    try (TimelineClient client = TimelineClient.createTimelineClient()) {
      client.init(new YarnConfiguration());
      client.start();
      System.out.println("posted with " + client.putEntities(entity).getErrors().size() + " errors");
    }
  }
}
