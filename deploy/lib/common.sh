# shellcheck shell=bash
# What every script in deploy/ shares: messages, prerequisites and the download cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/bobbin-dev

say() { echo "deploy/${0##*/}: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# usage prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

jdk_tool() { echo "${JAVA_HOME:+$JAVA_HOME/bin/}$1"; }

java_property() { "$(jdk_tool java)" -XshowSettings:properties -version 2>&1 | sed -n "s/^ *$1 = //p"; }

# The java on PATH may be a version manager's wrapper, so ask it where it lives.
find_java_home() { echo "${JAVA_HOME:-$(java_property java.home)}"; }

installed() { # installed PREREQUISITE
  case $1 in
    java | javac) command -v "$(jdk_tool "$1")" ;;
    spark-java) installed java && [[ $(java_property java.specification.version) =~ ^(17|21)$ ]] ;;
    pip) python3 -m pip --version ;;
    venv) python3 -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' ;;
    krb5) PATH=$PATH:/usr/sbin hash krb5kdc kdb5_util kadmin.local kinit ;;
    ip | nft) PATH=$PATH:/usr/sbin command -v "$1" ;;
    cc) command -v "${CC:-gcc}" || command -v clang ;;
    *) command -v "$1" ;;
  esac &>/dev/null
}

# fetchable PREREQUISITE is true for what lib/debian.sh has fetched, or can.
fetchable() {
  [[ $1 =~ ^(cc|chromium|curl|krb5|mvn|nft)$ ]] && { [[ -e $cache/$1/.complete ]] || installed apt-get; }
}

advice() { # advice PREREQUISITE
  local jdk='install a JDK (apt install openjdk-17-jdk-headless) or set JAVA_HOME to one'
  local no_apt='is missing, and there is no apt-get to fetch it with; install it with your package manager'
  case $1 in
    go) echo 'Go is missing; get it from https://go.dev/dl' ;;
    java | javac) echo "$(jdk_tool "$1") is missing; $jdk" ;;
    spark-java) echo "Spark 4 needs Java 17 or 21, and $(jdk_tool java) is missing or neither; $jdk" ;;
    pip) echo 'python3 or its pip module is missing; apt install python3-pip' ;;
    venv) echo 'Python 3.11 or later, with its venv module, is missing; apt install python3-venv, or see https://www.python.org/downloads' ;;
    cc) echo "a C compiler, which Go's race detector needs, $no_apt" ;;
    chromium | curl) echo "$1 $no_apt" ;;
    krb5) echo "MIT Kerberos, with its KDC, $no_apt" ;;
    mvn) echo "Maven, which downloads Hadoop, $no_apt" ;;
    nft) echo "nftables $no_apt" ;;
    ip) echo 'ip is missing; apt install iproute2' ;;
    setpriv | setsid | unshare) echo "$1 is missing; the cluster runs on Linux only, where util-linux has it" ;;
    *) echo "$1 is missing; apt install $1" ;;
  esac
}

# require PREREQUISITE... names all that are missing and cannot be fetched, and then exits.
require() {
  local name missing=0
  for name; do
    if installed "$name" || fetchable "$name"; then continue; fi
    say "$(advice "$name")"
    missing=1
  done
  ((missing == 0)) || exit 1
}

# cached NAME COMMAND... makes sure that $cache/NAME is whole. If it is not, it
# runs COMMAND with that path, which does not exist yet, as the last argument.
#
# An entry counts only once it holds the file .complete, so what an interrupted
# run left is thrown away. Renaming a finished folder into place would break
# Python environments and unpacked programs, which record their own path.
#
# Do not call this in a condition or before || or &&: there Bash ignores `set -e`.
cached() (
  set -e
  local entry=$cache/$1
  [[ ! -e $entry/.complete ]] || exit 0
  mkdir -p "$cache/locks"
  # Checkouts share the cache. macOS has no flock, and goes without.
  exec 9>"$cache/locks/$1"
  if installed flock; then flock 9; fi
  [[ ! -e $entry/.complete ]] || exit 0

  say "fetching $1 into $cache"
  rm -rf "$entry"
  trap '[[ -e $entry/.complete ]] || { rm -rf "$entry"; say "could not fetch ${entry##*/}"; }' EXIT
  "${@:2}" "$entry" >&2
  touch "$entry/.complete"
)
