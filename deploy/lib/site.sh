# shellcheck shell=bash
# The cluster's site files. Each setup_FEATURE adds KEY=VALUE pairs to the arrays
# core, hdfs and yarn, and names to container_env, all of which write_site owns.

check_site_pairs() {
  local pair
  for pair; do
    [[ $pair =~ ^((core|hdfs|scheduler):)?[^=:]+= ]] ||
      die "'$pair' is not a setting; write KEY=VALUE for yarn-site.xml, or put core:, hdfs: or scheduler: before it"
  done
}

site_file() { # site_file NAME KEY=VALUE...
  local pair
  {
    echo '<?xml version="1.0"?><configuration>'
    for pair in "${@:2}"; do
      pair=$(sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g' <<<"$pair")
      echo "  <property><name>${pair%%=*}</name><value>${pair#*=}</value></property>"
    done
    echo '</configuration>'
  } >"$conf/$1"
}

webapp_key() { if with https; then echo webapp.https.address; else echo webapp.address; fi; }

rm_addresses() { # rm_addresses KEY-SUFFIX FIRST-PORT WEB-ADDRESS
  yarn+=("yarn.resourcemanager.hostname$1=$master"
    "yarn.resourcemanager.address$1=$master:$(($2 + 2))"
    "yarn.resourcemanager.scheduler.address$1=$master:$2"
    "yarn.resourcemanager.resource-tracker.address$1=$master:$(($2 + 1))"
    "yarn.resourcemanager.admin.address$1=$master:$(($2 + 3))"
    "yarn.resourcemanager.$(webapp_key)$1=$3")
}

setup_https() {
  local tls=$dir/tls password=bobbin-test keytool
  keytool=(logged keytool "$java_home/bin/keytool" -alias localhost -storepass "$password" -storetype JKS -noprompt)
  mkdir "$tls"
  "${keytool[@]}" -genkeypair -keystore "$tls/server.jks" -keypass "$password" -keyalg RSA -dname CN=localhost \
    -ext san=dns:localhost,ip:127.0.0.1
  "${keytool[@]}" -exportcert -keystore "$tls/server.jks" -rfc -file "$tls/certificate.pem"
  "${keytool[@]}" -importcert -keystore "$tls/trust.jks" -file "$tls/certificate.pem"
  site_file ssl-server.xml "ssl.server.keystore.location=$tls/server.jks" "ssl.server.keystore.password=$password" \
    "ssl.server.keystore.keypassword=$password"
  site_file ssl-client.xml "ssl.client.truststore.location=$tls/trust.jks" "ssl.client.truststore.password=$password"
  yarn+=(yarn.http.policy=HTTPS_ONLY)
}

setup_recovery() {
  yarn+=(yarn.resourcemanager.recovery.enabled=true
    yarn.resourcemanager.store.class=org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore
    "yarn.resourcemanager.fs.state-store.uri=file://$dir/data/rm-state"
    # By default, everybody waits 30 s before trying a ResourceManager again.
    yarn.resourcemanager.connect.retry-interval.ms=1000)
}

setup_ha() {
  yarn+=(yarn.resourcemanager.ha.enabled=true 'yarn.resourcemanager.ha.rm-ids=rm1,rm2'
    yarn.resourcemanager.cluster-id=bobbin
    # Automatic failover would need ZooKeeper.
    yarn.resourcemanager.ha.automatic-failover.enabled=false)
  rm_addresses .rm1 $((port + 30)) "$(rm_web rm1)"
  rm_addresses .rm2 $((port + 34)) "$(rm_web rm2)"
}

setup_nnha() {
  local n
  hdfs+=(dfs.nameservices=bobbin 'dfs.ha.namenodes.bobbin=nn1,nn2'
    dfs.client.failover.proxy.provider.bobbin=org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider
    # On one machine a folder does the work of JournalNodes.
    "dfs.namenode.shared.edits.dir=file://$dir/data/edits" dfs.ha.standby.checkpoints=false
    # Its admin tool refuses to work without a way of fencing.
    'dfs.ha.fencing.methods=shell(true)')
  for n in 1 2; do
    hdfs+=("dfs.namenode.rpc-address.bobbin.nn$n=$master:$((port + 19 + n))"
      "dfs.namenode.http-address.bobbin.nn$n=$(namenode_web "nn$n")" "dfs.namenode.name.dir.bobbin.nn$n=file://$dir/data/nn$n")
  done
}

setup_logs() { yarn+=(yarn.log-aggregation-enable=true); }

setup_shuffle() {
  # Maven has the service only as a thin jar, so it gets its dependencies and a class loader of its own.
  local jars=$cache/shuffle-$shuffle_version/lib
  compile_patch LoopbackShuffle "$jars/*:$hadoop_home/lib/*"
  yarn+=(yarn.nodemanager.aux-services=spark_shuffle yarn.nodemanager.aux-services.spark_shuffle.class=LoopbackShuffle
    "yarn.nodemanager.aux-services.spark_shuffle.classpath=$dir/patches/LoopbackShuffle:$jars/*"
    # Sharing slf4j sends the service's messages to the NodeManager's log.
    'yarn.nodemanager.aux-services.spark_shuffle.system-classes=java.,javax.,org.apache.hadoop.,org.slf4j.'
    spark.yarn.shuffle.stopOnFailure=true
    # Each node has its own port, which its executors inherit. With several nodes,
    # jobs need spark.shuffle.readHostLocalDisk=false, as all are called localhost.
    "spark.shuffle.service.port=\${env.CLUSTER_SHUFFLE_PORT:-$((port + 90))}")
  container_env+=,CLUSTER_SHUFFLE_PORT
}

write_site() { # write_site [KEY=VALUE...]
  local core hdfs yarn scheduler feature pair filesystem=$master:$((port + 20))
  local container_env=JAVA_HOME,HADOOP_CONF_DIR,PATH,LANG,TZ,SPARK_LOCAL_IP
  if with nnha; then filesystem=bobbin; fi
  core=("fs.defaultFS=hdfs://$filesystem" "hadoop.tmp.dir=$dir/data")
  hdfs=("dfs.replication=$((datanode_count < 3 ? datanode_count : 3))" dfs.namenode.safemode.extension=0
    "dfs.namenode.http-address=$(namenode_web namenode)" "dfs.datanode.address=localhost:$((port + 10))"
    "dfs.datanode.http.address=localhost:$((port + 75))" "dfs.datanode.ipc.address=localhost:$((port + 11))")
  # Each of several DataNodes has its name in a JVM property, and its ports on its command line.
  if ((datanode_count > 1)); then hdfs+=("dfs.datanode.data.dir=file://$dir/data/\${cluster.node}"); fi
  # Each NodeManager fills in ${cluster.node} and its ports from JVM properties.
  yarn=("yarn.nodemanager.hostname=$worker" "yarn.nodemanager.address=$worker:\${cluster.rpc}"
    "yarn.nodemanager.localizer.address=$worker:\${cluster.localizer}"
    "yarn.nodemanager.$(webapp_key)=$worker:\${cluster.web}"
    "yarn.nodemanager.local-dirs=$dir/\${cluster.node}/local" "yarn.nodemanager.log-dirs=$dir/\${cluster.node}/logs"
    "yarn.nodemanager.resource.memory-mb=$((16384 / nodes))" yarn.nodemanager.resource.cpu-vcores=8
    yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage=100)
  with ha || rm_addresses '' $((port + 30)) "$(rm_web rm)"
  for feature in "${all_features[@]}"; do
    if with "$feature"; then "setup_$feature"; fi
  done
  yarn+=("yarn.nodemanager.env-whitelist=$container_env")
  for pair; do
    case $pair in
      core:*) core+=("${pair#*:}") ;;
      hdfs:*) hdfs+=("${pair#*:}") ;;
      scheduler:*) scheduler+=("${pair#*:}") ;;
      *) yarn+=("$pair") ;;
    esac
  done
  site_file core-site.xml "${core[@]}"
  site_file hdfs-site.xml "${hdfs[@]}"
  site_file yarn-site.xml "${yarn[@]}"
  site_file capacity-scheduler.xml yarn.scheduler.capacity.root.queues=default,small \
    yarn.scheduler.capacity.root.default.capacity=90 yarn.scheduler.capacity.root.default.user-limit-factor=2 \
    yarn.scheduler.capacity.root.small.capacity=10 yarn.scheduler.capacity.root.small.maximum-capacity=25 \
    yarn.scheduler.capacity.root.default.maximum-am-resource-percent=0.5 "${scheduler[@]}"
  # Service authorization reads this file; without entries it admits every user.
  if with kerberos; then site_file hadoop-policy.xml; fi
  printf '%s\n' log4j.rootLogger=INFO,out log4j.appender.out=org.apache.log4j.ConsoleAppender \
    log4j.appender.out.target=System.err log4j.appender.out.layout=org.apache.log4j.PatternLayout \
    'log4j.appender.out.layout.ConversionPattern=%d{ISO8601} %p %c{1}: %m%n' >"$conf/log4j.properties"
}
