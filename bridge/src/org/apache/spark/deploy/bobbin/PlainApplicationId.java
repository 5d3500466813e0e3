package org.apache.spark.deploy.bobbin;

import org.apache.hadoop.yarn.api.records.ApplicationId;

/** An application's id without YARN's protobuf classes, which ApplicationId.fromString loads. */
final class PlainApplicationId extends ApplicationId {
  private final long clusterTimestamp;
  private final int id;

  PlainApplicationId(String text) {
    if (!text.matches("application_\\d+_\\d+")) {
      throw new IllegalArgumentException("'" + text + "' is not the id of a YARN application");
    }
    String[] parts = text.split("_");
    clusterTimestamp = Long.parseLong(parts[1]);
    id = Integer.parseInt(parts[2]);
  }

  @Override
  public long getClusterTimestamp() {
    return clusterTimestamp;
  }

  @Override
  public int getId() {
    return id;
  }

  @Override
  protected void setClusterTimestamp(long clusterTimestamp) {
    throw new UnsupportedOperationException();
  }

  @Override
  protected void setId(int id) {
    throw new UnsupportedOperationException();
  }

  @Override
  protected void build() {}
}
