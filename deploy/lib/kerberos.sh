# shellcheck shell=bash
# The features kerberos, privacy and spnego: a realm of the cluster's own, and Hadoop's settings for it.

realm=BOBBIN.TEST

# use_realm points this script's commands, and the daemons that it starts, at the cluster's KDC.
use_realm() {
  kdc=$dir/kdc
  # The host in a daemon's own principal.
  if with hosts; then own_host=_HOST; else own_host=localhost; fi
  # This script's own tickets, which last whatever a test does to the clients' cache.
  admin_tickets=FILE:$kdc/ccache-hdfs
  # Java ignores KRB5_CONFIG and wants a system property instead.
  java+=("-Djava.security.krb5.conf=$kdc/krb5.conf")
  export KRB5_CONFIG=$kdc/krb5.conf KRB5_KDC_PROFILE=$kdc/kdc.conf KRB5CCNAME=FILE:$kdc/ccache
  PATH=$PATH:/usr/sbin:$cache/krb5/bin:$cache/krb5/sbin
}

write_realm_conf() {
  local kdc_address=127.0.0.1
  if with hosts; then kdc_address=10.77.0.${host_number[master]}; fi
  cat >"$kdc/krb5.conf" <<EOF
[libdefaults]
  default_realm = $realm
  dns_lookup_kdc = false
  dns_lookup_realm = false
  rdns = false
  udp_preference_limit = 1
  forwardable = true
  ticket_lifetime = 24h
[realms]
  $realm = {
    kdc = $kdc_address:$((port + 80))
  }
[domain_realm]
  localhost = $realm
  .$domain = $realm
EOF
  cat >"$kdc/kdc.conf" <<EOF
[realms]
  $realm = {
    kdc_listen = $kdc_address:$((port + 80))
    kdc_tcp_listen = $kdc_address:$((port + 80))
    database_name = $kdc/principal
    key_stash_file = $kdc/stash
    max_renewable_life = 7d
    supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal
  }
[logging]
  default = FILE:$dir/logs/kdc.log
EOF
}

start_realm() {
  local name host names=(alice bob)
  for host in $(for name in master nm{0..2}; do name_of "$name"; done | uniq); do names+=({hdfs,yarn,HTTP}/"$host"); done
  mkdir -m 700 "$kdc"
  write_realm_conf
  logged kadmin kdb5_util create -s -P "$(head -c 18 /dev/urandom | base64)"
  for name in "${names[@]}"; do
    logged kadmin kadmin.local addprinc -randkey "$name"
    logged kadmin kadmin.local ktadd -k "$kdc/${name%/*}.keytab" "$name"
  done
  start kdc
  await_ready kdc
  login alice
  as_superuser login "hdfs/$master"
}

login() { # login PRINCIPAL
  with kerberos || die 'this cluster has no Kerberos; start it with CLUSTER_WITH=kerberos'
  [[ -e $kdc/${1%/*}.keytab ]] || die "this cluster has no user '$1'; choose alice or bob"
  "${on_gateway[@]}" kinit -k -t "$kdc/${1%/*}.keytab" "$1"
}

# With Kerberos the superuser is hdfs, not whoever runs the cluster.
as_superuser() { if with kerberos; then KRB5CCNAME=$admin_tickets "$@"; else "$@"; fi; } # as_superuser COMMAND...

make_homes() {
  local dfs=(logged homes as_superuser hadoop org.apache.hadoop.fs.FsShell)
  "${dfs[@]}" -mkdir -p /tmp /user/alice /user/bob
  "${dfs[@]}" -chmod 1777 /tmp
  "${dfs[@]}" -chown alice /user/alice
  "${dfs[@]}" -chown bob /user/bob
}

setup_kerberos() {
  local gateway=127.0.0.1
  if with hosts; then gateway=gateway.$domain; fi
  core+=(hadoop.security.authentication=kerberos hadoop.security.authorization=true
    hadoop.proxyuser.alice.users=bob "hadoop.proxyuser.alice.hosts=$gateway"
    # None of these users has an account on the machine to take groups from.
    'hadoop.user.group.static.mapping.overrides=dr.who=;alice=users;bob=users;hdfs=hadoop;yarn=hadoop')
  # _HOST, as on real clusters, where clients have to expand it. On loopback, workers
  # would expand it to the machine's own name, so theirs is spelled out.
  hdfs+=("dfs.namenode.kerberos.principal=hdfs/_HOST@$realm" "dfs.namenode.keytab.file=$kdc/hdfs.keytab"
    "dfs.datanode.kerberos.principal=hdfs/$own_host@$realm" "dfs.datanode.keytab.file=$kdc/hdfs.keytab"
    "dfs.web.authentication.kerberos.principal=HTTP/$own_host@$realm"
    "dfs.web.authentication.kerberos.keytab=$kdc/HTTP.keytab"
    dfs.block.access.token.enable=true
    # Otherwise a secure DataNode insists on HTTPS or on ports below 1024.
    ignore.secure.ports.for.testing=true)
  with privacy || hdfs+=(dfs.data.transfer.protection=authentication)
  yarn+=("yarn.resourcemanager.principal=yarn/_HOST@$realm" "yarn.resourcemanager.keytab=$kdc/yarn.keytab"
    "yarn.nodemanager.principal=yarn/$own_host@$realm" "yarn.nodemanager.keytab=$kdc/yarn.keytab")
  # Containers get the realm but no ticket: they must live on delegation tokens.
  container_env+=,KRB5_CONFIG,JAVA_TOOL_OPTIONS
  compile_patch SecureIOUtils "$hadoop_home/lib/*"
}

setup_privacy() {
  core+=(hadoop.rpc.protection=privacy)
  # Without AES, blocks go through SASL's own cipher, and Spark's jars take minutes.
  hdfs+=(dfs.data.transfer.protection=privacy dfs.encrypt.data.transfer.cipher.suites=AES/CTR/NoPadding)
}

setup_spnego() {
  curl --version | grep -w SPNEGO >/dev/null || die 'this curl was built without SPNEGO; apt install curl'
  head -c 18 /dev/urandom | base64 >"$dir/conf/cookie-secret"
  core+=(hadoop.http.filter.initializers=org.apache.hadoop.security.AuthenticationFilterInitializer
    hadoop.http.authentication.type=kerberos "hadoop.http.authentication.signature.secret.file=$dir/conf/cookie-secret"
    "hadoop.http.authentication.kerberos.principal=HTTP/$own_host@$realm"
    "hadoop.http.authentication.kerberos.keytab=$kdc/HTTP.keytab")
}
