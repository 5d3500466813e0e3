# shellcheck shell=bash
# Starting, awaiting and stopping the cluster's processes.

# Workers first: a NodeManager lingers when its ResourceManager or HDFS is gone.
stop_order=(nm{0..9} rm rm1 rm2 datanode namenode kdc)
ready_seconds=240
grace_seconds=20

# hadoop CLASS ARG... runs one of Hadoop's short-lived tools.
hadoop() { "${java[@]}" -XX:TieredStopAtLevel=1 -cp "$classpath" "$@"; }

# die_of LOG WHAT quotes the last error in that log, which a CI run may not keep.
die_of() {
  local log=$dir/logs/$1.log cause
  cause=$(grep -aE '^(Caused by: )?[[:alnum:].$]+(Exception|Error)\b| (ERROR|FATAL) ' "$log" || tail -n 1 "$log")
  die "$2: ${cause##*$'\n'} (see $log)"
}

logged() { "${@:2}" >>"$dir/logs/$1.log" 2>&1 || die_of "$1" "$1 failed"; } # logged LOG COMMAND...

start() ( # start NAME; a subshell, so that its exports reach this daemon only
  local command=("${java[@]}" -cp "$classpath") n=${1#nm}
  eval "$(print_env)"
  case $1 in
    kdc) command=(krb5kdc -n -d "$kdc/principal") ;;
    namenode) command+=(org.apache.hadoop.hdfs.server.namenode.NameNode) ;;
    datanode) command+=(org.apache.hadoop.hdfs.server.datanode.DataNode) ;;
    rm) command+=(org.apache.hadoop.yarn.server.resourcemanager.ResourceManager) ;;
    rm?) command+=(org.apache.hadoop.yarn.server.resourcemanager.ResourceManager "-Dyarn.resourcemanager.ha.id=$1") ;;
    nm?)
      export CLUSTER_SHUFFLE_PORT=$((port + 90 + n))
      command=("${java[@]}" -cp "$dir/patches/SecureIOUtils:$classpath" --add-opens=java.base/java.net=ALL-UNNAMED
        "-Dcluster.node=$1" "-Dcluster.rpc=$((port + 40 + n))" "-Dcluster.localizer=$((port + 50 + n))"
        "-Dcluster.web=$((port + 60 + n))" org.apache.hadoop.yarn.server.nodemanager.NodeManager)
      ;;
  esac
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
  trap - INT TERM HUP
}

crash() { # crash NAME
  [[ $1 != *' '* && " ${stop_order[*]} " == *" $1 "* && -e $dir/logs/$1.log ]] ||
    die "this cluster has no daemon named '$1'; these are running: $(running_daemons | xargs)"
  stop "$1" KILL
}

shows() { curl -fs -m 10 --noproxy '*' "http://$1" | grep -E "$2" >/dev/null; } # shows ADDRESS PATTERN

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
  case $1 in
    kdc) KRB5CCNAME=MEMORY: await "$1" login alice ;;
    namenode | datanode)
      await "$1" shows "localhost:$((port + 70))/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState" \
        '"NumLiveDataNodes" : 1'
      ;;
    rm*) await "$1" shows "$(rm_web "$1")/ws/v1/cluster/info" STARTED ;;
    nm?) await "$1" shows "localhost:$((port + 60 + ${1#nm}))/ws/v1/node/info" nodeHealthy ;;
  esac
}

rm_is() { shows "$(rm_web "$1")/ws/v1/cluster/info" "\"haState\":\"$2\""; } # rm_is NAME STATE

failover() {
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
