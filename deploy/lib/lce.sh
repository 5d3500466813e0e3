# shellcheck shell=bash
# The feature lce: NodeManagers run as yarn, and start containers through LinuxContainerExecutor. The
# accounts and the setuid program exist only in the nodes' mount namespaces, and end with them.

yarn_id=61000
# The program wants root alone to own every folder above its settings, which a checkout cannot promise.
executor=/run/hadoop/bin/container-executor
as_yarn=(setpriv --reuid "$yarn_id" --regid "$yarn_id" --clear-groups)

check_executor() {
  [[ -f ${CONTAINER_EXECUTOR:-} ]] ||
    die "CONTAINER_EXECUTOR is '${CONTAINER_EXECUTOR:-}'; give the path of bin/container-executor from Apache's Hadoop tarball"
  require setpriv
}

# executor_mounts prints the commands that prepare a node. Other users must reach the cluster, its jars and
# Java, so a folder above those that is closed to them, such as /root, gives way to one with nothing else in it.
executor_mounts() {
  local path above needed
  mapfile -t needed < <({ printf '%s\n' "$dir" "$cache" "$java_home"; readlink -f "$cache" "$java_home"; } | sort -u)
  echo "cd /; mount -n -t tmpfs -o mode=755 none /run"
  for path in "${needed[@]}"; do echo "mkdir -p \"/run/kept$path\"; mount -n --rbind \"$path\" \"/run/kept$path\""; done
  for path in "${needed[@]}"; do
    above=$path
    while above=${above%/*} && [[ -n $above ]]; do find -H "$above" -maxdepth 0 ! -perm -o=x; done
  done | sort -ru | sed 's/.*/mount -n -t tmpfs -o mode=755 none "&"/'
  echo "mount -n -t tmpfs none /tmp"
  for path in "${needed[@]}"; do echo "mkdir -p \"$path\"; mount -n --rbind \"/run/kept$path\" \"$path\""; done
  echo "mount -n --bind $dir/lce/passwd /etc/passwd; mount -n --bind $dir/lce/group /etc/group"
  echo "install -D -m 6050 -g $yarn_id $dir/lce/container-executor $executor"
  echo "install -D -m 400 $dir/lce/container-executor.cfg /run/hadoop/etc/hadoop/container-executor.cfg"
}

setup_lce() {
  mkdir "$dir/lce"
  install -m 600 "$CONTAINER_EXECUTOR" "$dir/lce/container-executor"
  printf '%s\n' yarn.nodemanager.linux-container-executor.group=hadoop min.user.id=1000 >"$dir/lce/container-executor.cfg"
  printf '%s::/nonexistent:/bin/sh\n' root:x:0:0 "yarn:x:$yarn_id:$yarn_id" alice:x:61001:61001 bob:x:61002:61001 >"$dir/lce/passwd"
  printf '%s:\n' root:x:0 "hadoop:x:$yarn_id" users:x:61001 >"$dir/lce/group"
  install -d -o "$yarn_id" -g "$yarn_id" "$dir"/nm{0..2}
  logged container-executor "$dir/hosts/node1" "${as_yarn[@]}" "$executor" --checksetup
  yarn+=(yarn.nodemanager.container-executor.class=org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor
    "yarn.nodemanager.linux-container-executor.path=$executor" yarn.nodemanager.linux-container-executor.group=hadoop)
}

# share_realm lets every account read krb5.conf, and yarn its keytabs. The other secrets stay root's.
share_realm() {
  chmod 711 "$kdc"
  chown "$yarn_id" "$kdc"/{yarn,HTTP}.keytab
}
