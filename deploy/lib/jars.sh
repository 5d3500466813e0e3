# shellcheck shell=bash
# The cluster's Java code: jars from Maven, and the classes that patch them.

# This release of the shuffle service serves Spark 4 too.
shuffle_version=3.5.5

install_hadoop() {
  resolve org.apache.hadoop:hadoop-{common,hdfs,hdfs-client,yarn-client}:"$version" \
    org.apache.hadoop:hadoop-yarn-server-{resourcemanager,nodemanager,timelineservice}:"$version" "$1"
  # The HDFS daemons need these folders on the class path; the jars lack them.
  mkdir -p "$1"/web/webapps/{hdfs,datanode}
}

fetch_hadoop() { cached "hadoop-$version" install_hadoop; }

fetch_router() { cached "router-$version" resolve org.apache.hadoop:hadoop-{hdfs-rbf,federation-balance,distcp}:"$version"; }

fetch_shuffle() {
  cached "shuffle-$shuffle_version" resolve org.apache.spark:spark-network-{yarn,shuffle}_2.12:"$shuffle_version"
}

# compile_patch CLASS CLASSPATH builds CLASS.java into $dir/patches/CLASS. Only NodeManagers load the result.
compile_patch() {
  mkdir -p "$dir/patches/$1"
  logged javac "$java_home/bin/javac" -proc:none -cp "$2" -d "$dir/patches/$1" "$here/lib/$1.java"
}
