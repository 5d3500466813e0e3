# shellcheck shell=bash
# Programs that a machine may lack, taken from its distribution's packages without root.
# Each is unpacked into the cache with all that it depends on, and changes nothing else:
#
#   root/   the packages' files
#   lib/    links to their shared libraries
#   bin/    scripts that run the programs with those

# provide NAME puts a program on PATH: the machine's own, or else the one that install_NAME fetches.
provide() {
  if installed "$1"; then return; fi
  require "$1"
  cached "$1" "install_$1"
  PATH=$PATH:$cache/$1/bin
}

# download_packages FOLDER PACKAGE... uses the machine's sources, but lists of its own, which
# are fresh and need no root. Told that nothing is installed, apt takes every dependency.
download_packages() {
  local apt=(apt-get --config-file "$1/apt.conf" -qq)
  mkdir -p "$1"/{lists,archives}/partial
  touch "$1/status"
  cat >"$1/apt.conf" <<CONF
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
Acquire::Languages "none";
Acquire::Retries "3";
APT::Sandbox::User "$(id -un)";
Dir::Cache "$1";
Dir::Cache::archives "$1/archives";
Dir::Log "$1";
Dir::State "$1";
Dir::State::lists "$1/lists";
Dir::State::status "$1/status";
CONF
  # A source that is out of reach matters only if it has one of the packages, which the next step shows.
  "${apt[@]}" update || true
  "${apt[@]}" install --download-only --no-install-recommends "${@:2}"
}

unpack_packages() { # unpack_packages FOLDER PACKAGE...
  local root=$1/root deb link
  download_packages "$1/apt" "${@:2}"
  mkdir "$root" "$1/lib" "$1/bin"
  for deb in "$1"/apt/archives/*.deb; do dpkg-deb --extract "$deb" "$root"; done
  find "$root" -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
  find "$root" -regex '.*/lib/[^/]*-linux-[^/]*\(/pulseaudio\)?/lib[^/]*\.so[^/]*' -exec ln -sf -t "$1/lib" {} +
  # The C library has to be the one that goes with the machine's loader.
  dpkg-deb --fsys-tarfile "$1"/apt/archives/libc6_*.deb | tar --list | sed -n 's|.*/lib|lib|p' | (cd "$1/lib" && xargs rm -f)
  rm -r "$1/apt"
}

# wrap FOLDER PROGRAM [SHELL-TEXT] writes the script for root/PROGRAM. The text runs first, and may use $root.
wrap() {
  local script=$1/bin/${2##*/}
  [[ -x $1/root/$2 ]] || die "this distribution's packages have no /$2; install ${2##*/} yourself"
  cat >"$script" <<SCRIPT
#!/bin/bash
root=$(printf %q "$1/root")
export LD_LIBRARY_PATH=$(printf %q "$1/lib")
${3:-}
exec "\$root/$2" "\$@"
SCRIPT
  chmod +x "$script"
}

install_curl() {
  unpack_packages "$1" curl
  wrap "$1" usr/bin/curl
}

install_nft() {
  unpack_packages "$1" nftables
  wrap "$1" usr/sbin/nft
}

# Maven runs on the machine's Java, which must keep its own libraries.
install_mvn() {
  unpack_packages "$1" maven
  wrap "$1" usr/share/maven/bin/mvn 'unset LD_LIBRARY_PATH'
}

# shellcheck disable=SC2016 # the script expands it
install_cc() {
  unpack_packages "$1" gcc libc6-dev
  wrap "$1" usr/bin/gcc 'PATH=$root/usr/bin:$PATH; set -- "--sysroot=$root" "$@"'
}

# The machine may have no fonts either.
# shellcheck disable=SC2016 # the script expands it
install_chromium() {
  unpack_packages "$1" chromium
  echo "<fontconfig><dir>$1/root/usr/share/fonts</dir><cachedir>$1/fonts</cachedir></fontconfig>" >"$1/fonts.conf"
  wrap "$1" usr/lib/chromium/chromium 'export FONTCONFIG_FILE=$root/../fonts.conf'
}

# The KDC looks for its database module under /usr, unless one of the files in KRB5_CONFIG says otherwise.
# shellcheck disable=SC2016 # the script expands it
install_krb5() {
  local program
  unpack_packages "$1" krb5-kdc krb5-admin-server krb5-user
  printf '[dbmodules]\ndb_module_dir = %s\n' "$1"/root/usr/lib/*/krb5/plugins/kdb >"$1/modules.conf"
  for program in usr/sbin/{krb5kdc,kdb5_util,kadmin.local} usr/bin/kinit; do
    wrap "$1" "$program" 'export KRB5_CONFIG=${KRB5_CONFIG:-/etc/krb5.conf}:$root/../modules.conf'
  done
}
