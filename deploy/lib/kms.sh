# shellcheck shell=bash
# The feature kms: Hadoop's key server, and an encryption zone at /zone that everybody may write to.

fetch_kms() { cached "kms-$version" resolve "org.apache.hadoop:hadoop-kms:$version"; }

kms_web() { echo "$master:$((port + 81))"; }

setup_kms() {
  local kms=("hadoop.kms.http.host=$master" "hadoop.kms.http.port=$((port + 81))"
    "hadoop.kms.key.provider.uri=jceks://file@$dir/data/keys.jceks")
  if with kerberos; then
    kms+=(hadoop.kms.authentication.type=kerberos "hadoop.kms.authentication.kerberos.principal=HTTP/$master@$realm"
      "hadoop.kms.authentication.kerberos.keytab=$kdc/HTTP.keytab")
  fi
  site_file kms-site.xml "${kms[@]}"
  site_file kms-acls.xml default.key.acl.{MANAGEMENT,GENERATE_EEK,DECRYPT_EEK,READ}'=*'
}

# Only the NameNode is told of the key server, so clients have to learn of it from there.
kms_provider() { echo "kms://http@$(kms_web)/kms"; }

make_zone() {
  local tool=(logged zone as_superuser hadoop)
  "${tool[@]}" org.apache.hadoop.crypto.key.KeyShell create zone -provider "$(kms_provider)"
  "${tool[@]}" org.apache.hadoop.fs.FsShell -mkdir /zone
  "${tool[@]}" org.apache.hadoop.fs.FsShell -chmod 1777 /zone
  "${tool[@]}" org.apache.hadoop.hdfs.tools.CryptoAdmin -createZone -keyName zone -path /zone
}
