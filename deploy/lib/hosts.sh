# shellcheck shell=bash
# The feature hosts: a network namespace and a name for each machine. The bridges are in
# one more namespace, so the machine's own network, firewall and /etc stay as they are.
#
#   master    10.77.0.1                NameNode, ResourceManager, KDC, KMS
#   gateway   10.77.0.2   10.77.1.2    no daemon; only it sees the state folder's gateway/
#   node1     10.77.0.11               dn1 and nm0, in /rack-a
#   node2     10.77.0.12               dn2 and nm1, in /rack-a
#   node3     10.77.0.13  10.77.1.13   dn3 and nm2, in /rack-b
#
# To the gateway, node3's name means its second address. To all others it means the first.

domain=bobbin.test
all_hosts=(master gateway node1 node2 node3)
declare -A host_number=([master]=1 [gateway]=2 [node1]=11 [node2]=12 [node3]=13)

namespace() { echo "bobbin-$(cksum <<<"$dir" | cut -d ' ' -f 1)-$1"; } # namespace HOST

host_of() { # host_of DAEMON
  case $1 in
    nm?) echo "node$((${1#nm} + 1))" ;;
    dn?) echo "node${1#dn}" ;;
    *) echo master ;;
  esac
}

# name_of DAEMON prints the name under which clients reach it.
name_of() { if with hosts; then echo "$(host_of "$1").$domain"; else echo localhost; fi; }

plug() { # plug HOST NETWORK
  local switch host
  switch=$(namespace switch) host=$(namespace "$1")
  ip -n "$switch" link add "$1-$2" type veth peer name "eth$2" netns "$host"
  ip -n "$switch" link set "$1-$2" master "net$2" up
  ip -n "$host" address add "10.77.$2.${host_number[$1]}/24" dev "eth$2"
  ip -n "$host" link set "eth$2" up
}

# write_host HOST writes hosts/HOST, which runs its arguments there. What it mounts, only they see.
write_host() {
  local other network hide='' accounts=''
  {
    echo '127.0.0.1 localhost'
    for other in "${all_hosts[@]}"; do
      if [[ $1,$other == gateway,node3 ]]; then network=1; else network=0; fi
      echo "10.77.$network.${host_number[$other]} $other.$domain $other"
    done
  } >"$dir/hosts/$1.names"
  [[ $1 == gateway ]] || hide="mount -n -t tmpfs none $dir/gateway"
  if with lce && [[ $1 == node? ]]; then accounts=$(executor_mounts); fi
  cat >"$dir/hosts/$1" <<SCRIPT
#!/bin/sh
exec $(command -v ip) netns exec $(namespace "$1") unshare --uts sh -ec '
  hostname $1.$domain
  mount -n --bind $dir/hosts/$1.names /etc/hosts
  mount -n --bind /dev/null /etc/resolv.conf
  $hide
  $accounts
  exec "\$@"' $1 "\$@"
SCRIPT
  chmod +x "$dir/hosts/$1"
}

make_hosts() {
  local host network
  mkdir "$dir/hosts" "$dir/gateway"
  ip netns add "$(namespace switch)" || die 'the feature hosts needs the right to make network namespaces; run it as root'
  for network in 0 1; do ip -n "$(namespace switch)" link add "net$network" up type bridge; done
  for host in "${all_hosts[@]}"; do
    ip netns add "$(namespace "$host")"
    ip -n "$(namespace "$host")" link set lo up
    plug "$host" 0
    write_host "$host"
  done
  plug gateway 1
  plug node3 1
}

# remove_hosts ends all that still runs on them, such as a submitter's training, but spares the host on which it was called.
remove_hosts() {
  local host name pids
  for host in "${all_hosts[@]}" switch; do
    name=$(namespace "$host")
    [[ -e /run/netns/$name ]] || continue
    while [[ $(ip netns identify) != "$name" ]] && pids=$(ip netns pids "$name") && [[ -n $pids ]]; do
      xargs kill -KILL <<<"$pids" 2>/dev/null || true
      sleep 0.1
    done
    ip netns delete "$name"
  done
}

check_host() { # check_host HOST
  with hosts || die 'this cluster is on one host; start it with CLUSTER_WITH=hosts'
  [[ $1 != *' '* && " ${all_hosts[*]} " == *" $1 "* ]] || die "this cluster has no host named '$1'; choose from: ${all_hosts[*]}"
}

filter() { # filter HOST INPUT-RULES OUTPUT-RULES
  check_host "$1"
  "$dir/hosts/$1" nft -f - <<RULES
flush ruleset
table inet cluster {
  chain input { type filter hook input priority 0; iif lo accept; $2; }
  chain output { type filter hook output priority 0; oif lo accept; $3; }
}
RULES
}

# Like most real ones, this firewall drops what it does not admit, and leaves the caller to time out.
firewall() { # firewall HOST [PORTS...]
  local range open=$port-$((port + 99))
  for range in "${@:2}"; do
    [[ $range =~ ^[0-9]+(-[0-9]+)?$ ]] || die "'$range' is not a port or a range such as 7100-7199"
    open+=,$range
  done
  filter "$1" "ct state established,related accept; tcp dport { $open } accept; meta l4proto tcp drop" accept
}

setup_hosts() {
  cat >"$conf/racks" <<'SCRIPT'
#!/bin/sh
for address; do
  case $address in
    10.77.0.1[12]) echo /rack-a ;;
    10.77.?.13) echo /rack-b ;;
    *) echo /default-rack ;;
  esac
done
SCRIPT
  chmod +x "$conf/racks"
  core+=("net.topology.script.file.name=$conf/racks")
  yarn+=(yarn.nodemanager.bind-host=0.0.0.0)
}
