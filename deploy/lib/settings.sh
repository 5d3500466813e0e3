# shellcheck shell=bash
# What one cluster is: its features, ports and state folder ($dir), which holds
#
#   cluster.settings   what `up` chose, for the commands that follow
#   NAME.pid           one for each daemon that should be running
#   conf/  logs/       the site files; the daemons' logs
#   nmN/local  nmN/logs   a NodeManager's containers; their logs
#   hosts/HOST         with the feature hosts, runs its arguments on that host
#   gateway/  data/  kdc/  tls/  patches/  lce/

all_features=(kerberos privacy spnego https recovery ha nnha logs shuffle kms hosts lce)

with() { [[ ,$features, == *,$1,* ]]; }

# read_variables describes a new cluster from the CLUSTER_ variables.
read_variables() {
  local name names
  version=${CLUSTER_HADOOP:-3.4.2} nodes=${CLUSTER_NODES:-1} port=${CLUSTER_PORT:-} features=${CLUSTER_WITH:-}
  datanode_count=${CLUSTER_DATANODES:-1}
  [[ $version =~ ^[0-9]+(\.[0-9]+)+$ ]] || die "CLUSTER_HADOOP is '$version'; give a release such as 3.4.2"
  [[ $nodes =~ ^([1-9]|10)$ ]] || die "CLUSTER_NODES is '$nodes'; give a number from 1 to 10"
  [[ $datanode_count =~ ^[1-5]$ ]] || die "CLUSTER_DATANODES is '$datanode_count'; give a number from 1 to 5"
  if [[ -n $port ]] && ! [[ $port =~ ^[1-9][0-9]{3,4}$ && $port -ge 1024 && $port -le 65436 ]]; then
    die "CLUSTER_PORT is '$port'; give a number from 1024 to 65436, or leave it unset"
  fi
  IFS=, read -ra names <<<"$features"
  for name in "${names[@]}"; do
    [[ $name != *' '* && " ${all_features[*]} " == *" $name "* ]] ||
      die "CLUSTER_WITH has no feature '$name'; choose from: ${all_features[*]}"
  done
  if with privacy || with spnego; then features+=,kerberos; fi
  if with lce; then features+=,hosts,kerberos; fi
  if with ha; then features+=,recovery; fi
  if with hosts; then
    if with https || with shuffle; then die 'the features https and shuffle are for loopback; leave them out, or hosts'; fi
    [[ ${CLUSTER_NODES:-3},${CLUSTER_DATANODES:-3} == 3,3 ]] || die 'the feature hosts has three nodes; unset CLUSTER_NODES and CLUSTER_DATANODES'
    nodes=3 datanode_count=3
  fi
  require java
  java_home=$(find_java_home)
  derive_settings
}

# load_running describes the cluster that `up` left in the state folder.
load_running() {
  [[ -e $dir/cluster.settings && -n $(running_daemons) ]] ||
    die "no cluster is running in $dir; start one with 'make cluster-up', or set CLUSTER_DIR"
  # shellcheck source=/dev/null
  source "$dir/cluster.settings"
  derive_settings
}

derive_settings() {
  conf=$dir/conf
  hadoop_home=$cache/hadoop-$version
  classpath="$conf:$hadoop_home/lib/*:$hadoop_home/web"
  if with ha; then rms=(rm1 rm2); else rms=(rm); fi
  if with nnha; then namenodes=(nn1 nn2); else namenodes=(namenode); fi
  datanodes=(dn{1..5})
  if ((datanode_count > 1)); then datanodes=("${datanodes[@]:0:datanode_count}"); else datanodes=(datanode); fi
  if with https; then yarn_scheme=https; else yarn_scheme=http; fi
  # Guice in the web apps needs this package opened on Java 17. Java 8, which old releases need, knows no such option.
  java=("$java_home/bin/java" -XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED -XX:+UseSerialGC -Xmx768m)
  PATH=$PATH:$cache/curl/bin:/usr/sbin:$cache/nft/bin
  # The masters' host, the address on which workers listen, and what puts a client where it can reach them.
  master=$(name_of master) worker=localhost on_gateway=()
  if with hosts; then worker=0.0.0.0 on_gateway=("$dir/hosts/gateway"); fi
  if with kerberos; then use_realm; fi
}

check_state_folder() {
  # Hadoop puts the path into URIs, lists and launch scripts without quoting it.
  [[ $dir =~ ^[A-Za-z0-9/._+-]+$ ]] ||
    die "Hadoop cannot work in '$dir'; set CLUSTER_DIR to a path of letters, digits and / . _ + -"
  [[ ! -e $dir || -e $dir/cluster.settings || -z $(ls -A "$dir") ]] ||
    die "$dir holds files that this script did not make; set CLUSTER_DIR to a new or empty folder"
}

reset_state_folder() {
  rm -rf "${dir:?}"/{conf,logs,data,kdc,tls,patches,hosts,gateway,lce,nm[0-9]}
  mkdir -p "$conf" "$dir/logs"
  printf '%s=%q\n' cache "$cache" version "$version" nodes "$nodes" port "$port" features "$features" \
    datanode_count "$datanode_count" java_home "$java_home" >"$dir/cluster.settings"
}

# busy_port FIRST prints a port of that block on which something listens, if any.
busy_port() {
  local hex
  while read -r hex; do
    if ((16#$hex >= $1 && 16#$hex < $1 + 100)); then
      echo $((16#$hex))
      return
    fi
  done < <(awk '$4 == "0A" { sub(/.*:/, "", $2); print $2 }' /proc/net/tcp*)
}

# choose_ports keeps below the ports that the kernel hands out by itself. The
# search begins at a block picked by the state folder's name, so that a cluster
# keeps its ports and two that start together are unlikely to want the same.
choose_ports() {
  local busy seed try blocks=127
  if [[ -n $port ]]; then
    busy=$(busy_port "$port")
    [[ -z $busy ]] || die "port $busy is in use; choose another CLUSTER_PORT, or leave it unset"
    return
  fi
  read -r seed _ < <(cksum <<<"$dir")
  for ((try = 0; try < blocks; try++)); do
    port=$((20000 + (seed + try) % blocks * 100))
    [[ -n $(busy_port "$port") ]] || return 0
  done
  die 'no block of 100 ports is free from 20000 to 32699; set CLUSTER_PORT'
}

rm_web() { if [[ $1 == rm2 ]]; then echo "$master:$((port + 89))"; else echo "$master:$((port + 88))"; fi; }

namenode_web() { if [[ $1 == nn2 ]]; then echo "$master:$((port + 71))"; else echo "$master:$((port + 70))"; fi; }

datanode_web() { echo "$(name_of "$1"):$((port + 74 + ${1#dn}))"; } # datanode_web dnN

print_env() {
  printf 'export HADOOP_CONF_DIR=%q JAVA_HOME=%q\n' "$conf" "$java_home"
  if with hosts; then echo 'unset SPARK_LOCAL_IP'; else echo 'export SPARK_LOCAL_IP=127.0.0.1'; fi
  if with kerberos; then
    printf 'export KRB5_CONFIG=%q KRB5CCNAME=%q JAVA_TOOL_OPTIONS=%q\n' \
      "$KRB5_CONFIG" "$KRB5CCNAME" "-Djava.security.krb5.conf=$KRB5_CONFIG"
  fi
}
