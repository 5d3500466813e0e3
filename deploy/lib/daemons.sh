# shellcheck shell=bash
# Starting, awaiting and stopping the cluster's processes.

# Workers first: a NodeManager lingers when its ResourceManager or HDFS is gone.
stop_order=(nm{0..9} rm rm1 rm2 datanode dn{1..5} namenode nn1 nn2 kms kdc)
ready_seconds=240
grace_seconds=20

# hadoop CLASS ARG... runs one of Hadoop's short-lived tools.
hadoop() { "${on_gateway[@]}" "${java[@]}" -XX:TieredStopAtLevel=1 -cp "$classpath" "$@"; }

# die_of LOG WHAT quotes the last error in that log, which a CI run may not keep.
die_of() {
  local log=$dir/logs/$1.log cause
  cause=$(grep -aE '^(Caused by: )?[[:alnum:].$]+(Exception|Error)\b| (ERROR|FATAL) ' "$log" || tail -n 1 "$log")
  die "$2: ${cause##*$'\n'} (see $log)"
}

logged() { "${@:2}" >>"$dir/logs/$1.log" 2>&1 || die_of "$1" "$1 failed"; } # logged LOG COMMAND...

format_hdfs() {
  local format=(logged format hadoop org.apache.hadoop.hdfs.server.namenode.NameNode)
  if with nnha; then
    "${format[@]}" -Ddfs.ha.namenode.id=nn1 -format -force
    cp -r "$dir/data/nn1" "$dir/data/nn2"
  else
    "${format[@]}" -format -force
  fi
}

start() ( # start NAME; a subshell, so that its exports reach this daemon only
  local command=("${java[@]}" -cp "$classpath") n=${1#nm}
  eval "$(print_env)"
  case $1 in
    kdc) command=(krb5kdc -n -d "$kdc/principal") ;;
    kms)
      command=("${java[@]}" -cp "$classpath:$cache/kms-$version/lib/*" "-Dkms.config.dir=$conf" -Dlog4j.configuration=log4j.properties
        org.apache.hadoop.crypto.key.kms.server.KMSWebServer)
      ;;
    namenode) command+=(org.apache.hadoop.hdfs.server.namenode.NameNode) ;;
    nn?) command+=(org.apache.hadoop.hdfs.server.namenode.NameNode "-Ddfs.ha.namenode.id=$1") ;;
    datanode) command+=(org.apache.hadoop.hdfs.server.datanode.DataNode) ;;
    dn?)
      n=$((${1#dn} - 1))
      command+=("-Dcluster.node=$1" org.apache.hadoop.hdfs.server.datanode.DataNode "-Ddfs.datanode.address=$worker:$((port + 10 + 2 * n))"
        "-Ddfs.datanode.ipc.address=$worker:$((port + 11 + 2 * n))" "-Ddfs.datanode.http.address=$(datanode_web "$1")")
      ;;
    rm) command+=(org.apache.hadoop.yarn.server.resourcemanager.ResourceManager) ;;
    rm?) command+=(org.apache.hadoop.yarn.server.resourcemanager.ResourceManager "-Dyarn.resourcemanager.ha.id=$1") ;;
    nm?)
      export CLUSTER_SHUFFLE_PORT=$((port + 90 + n))
      command=("${java[@]}" -cp "$dir/patches/SecureIOUtils:$classpath" --add-opens=java.base/java.net=ALL-UNNAMED
        "-Dcluster.node=$1" "-Dcluster.rpc=$((port + 40 + n))" "-Dcluster.localizer=$((port + 50 + n))"
        "-Dcluster.web=$((port + 60 + n))" org.apache.hadoop.yarn.server.nodemanager.NodeManager)
      if with lce; then command=("${as_yarn[@]}" "${command[@]}"); fi
      ;;
  esac
  if with kms && [[ $1 == namenode || $1 == nn? ]]; then command+=("-Dhadoop.security.key.provider.path=$(kms_provider)"); fi
  if with hosts; then command=("$dir/hosts/$(host_of "$1")" "${command[@]}"); fi
  # An interrupt between the next two lines would leave a daemon that nobody knows of.
  trap : INT TERM HUP
  setsid "${command[@]}" </dev/null >>"$dir/logs/$1.log" 2>&1 &
  echo $! >"$dir/$1.pid"
)

# alive PID is true until the process has let go of its files and ports. Unlike
# `kill -0` it is false for a zombie, which a container's first process may never reap.
alive() { compgen -G "/proc/$1/task/*/fd/0" >/dev/null; }

# running NAME looks at the command line, as a stale pid file may name somebody else's process by now.
running() {
  [[ -e $dir/$1.pid ]] && grep -qsaF -e "$dir/conf:" -e "$dir/kdc/principal" "/proc/$(<"$dir/$1.pid")/cmdline"
}

running_daemons() {
  local name
  for name in "${stop_order[@]}"; do
    if running "$name"; then echo "$name"; fi
  done
}

stop() { # stop NAME SIGNAL
  local file pid deadline=$((SECONDS + grace_seconds))
  if running "$1"; then
    pid=$(<"$dir/$1.pid")
    kill "-$2" "$pid" 2>/dev/null || true
    kill -CONT "$pid" 2>/dev/null || true
    while alive "$pid"; do
      if ((SECONDS > deadline)); then kill -KILL "$pid" 2>/dev/null || true; fi
      sleep 0.1
    done
  fi
  rm -f "$dir/$1.pid"
  # Containers lead process groups of their own and would outlive their node.
  for file in "$dir/$1"/local/nmPrivate/*/*/*.pid; do
    [[ -e $file ]] || continue
    pid=$(<"$file")
    if [[ /proc/$pid/cwd/../../../../.. -ef $dir/$1/local ]]; then kill -KILL -- "-$pid" 2>/dev/null || true; fi
  done
}

down() {
  local name
  [[ -e $dir/cluster.settings ]] || return 0
  # A second Ctrl-C must not leave half a cluster.
  trap '' INT TERM HUP
  for name in "${stop_order[@]}"; do stop "$name" TERM; done
  if [[ -d $dir/hosts ]]; then PATH=$PATH:/usr/sbin remove_hosts; fi
  trap - INT TERM HUP
}

check_name() { # check_name NAME
  [[ $1 != *' '* && " ${stop_order[*]} " == *" $1 "* && -e $dir/logs/$1.log ]] ||
    die "this cluster has no daemon named '$1'; these are running: $(running_daemons | xargs)"
}

crash() { # crash NAME
  check_name "$1"
  stop "$1" KILL
}

signal() { # signal NAME SIGNAL
  check_name "$1"
  running "$1" || die "$1 is not running; restart it first"
  kill "-$2" "$(<"$dir/$1.pid")"
}

shows() { # shows URL PATTERN
  local curl=(curl -fs -m 10 --noproxy '*')
  if with spnego; then curl=(env "KRB5CCNAME=$admin_tickets" "${curl[@]}" --negotiate -u :); fi
  if with https; then curl+=(--cacert "$dir/tls/certificate.pem"); fi
  "${on_gateway[@]}" "${curl[@]}" "$1" | grep -E "$2" >/dev/null
}

namenode_shows() { shows "http://$(namenode_web "$1")/jmx?qry=Hadoop:service=NameNode,name=$2" "$3"; } # NAME BEAN PATTERN

# await WHAT COMMAND... repeats the command until it succeeds, a daemon dies or time is up.
await() {
  local name deadline=$((SECONDS + ready_seconds))
  until "${@:2}" 2>/dev/null; do
    for name in "${stop_order[@]}"; do
      if [[ -e $dir/$name.pid ]] && ! alive "$(<"$dir/$name.pid")"; then die_of "$name" "$name ended"; fi
    done
    ((SECONDS < deadline)) || die "gave up on $1 after $ready_seconds s; see $dir/logs"
    sleep 0.5
  done
}

await_ready() { # await_ready NAME
  local name
  case $1 in
    kdc) KRB5CCNAME=MEMORY: await "$1" login alice ;;
    kms) await "$1" as_superuser hadoop org.apache.hadoop.crypto.key.KeyShell list -provider "$(kms_provider)" >/dev/null ;;
    namenode | nn?) await "$1" namenode_shows "$1" FSNamesystemState "\"NumLiveDataNodes\" : $(running_daemons | grep -c '^d')" ;;
    # A NameNode takes one that was killed to be alive for ten minutes, so only the DataNode knows when it is back.
    dn?) await "$1" shows "http://$(datanode_web "$1")/jmx?qry=Hadoop:service=DataNode,name=DataNodeInfo" 'ActorState[\":]+RUNNING' ;;
    datanode)
      for name in "${namenodes[@]}"; do
        if running "$name"; then await_ready "$name"; fi
      done
      ;;
    rm*) await "$1" shows "$yarn_scheme://$(rm_web "$1")/ws/v1/cluster/info" STARTED ;;
    nm?) await "$1" shows "$yarn_scheme://$(name_of "$1"):$((port + 60 + ${1#nm}))/ws/v1/node/info" nodeHealthy ;;
  esac
}

rm_is() { shows "$yarn_scheme://$(rm_web "$1")/ws/v1/cluster/info" "\"haState\":\"$2\""; } # rm_is NAME STATE

failover_rm() {
  local from=rm2 to=rm1 rmadmin=(logged rmadmin hadoop org.apache.hadoop.yarn.client.cli.RMAdminCLI)
  with ha || die 'this cluster has one ResourceManager; start it with CLUSTER_WITH=ha'
  rm_is $to STANDBY || from=rm1 to=rm2
  rm_is $to STANDBY || die 'no ResourceManager is on standby; restart the one that was killed'
  # Nothing fences a file-system store, so the old one has to step down first.
  if rm_is $from ACTIVE; then "${rmadmin[@]}" -transitionToStandby $from; fi
  # Without --forceactive this refuses when the other one is dead.
  "${rmadmin[@]}" -transitionToActive --forceactive $to
  say "$to is active"
}

namenode_is() { namenode_shows "$1" NameNodeStatus "\"State\" : \"$2\""; } # namenode_is NAME STATE

failover_namenode() {
  local from=nn2 to=nn1 haadmin=(logged haadmin as_superuser hadoop org.apache.hadoop.hdfs.tools.DFSHAAdmin)
  with nnha || die 'this cluster has one NameNode; start it with CLUSTER_WITH=nnha'
  namenode_is $to standby || from=nn1 to=nn2
  namenode_is $to standby || die 'no NameNode is on standby; restart the one that was killed'
  # Nothing fences the shared folder of edits either.
  if namenode_is $from active; then "${haadmin[@]}" -transitionToStandby $from; fi
  "${haadmin[@]}" -transitionToActive --forceactive $to
  say "$to is active"
}
