#!/usr/bin/env bash
# Builds the bridge jar. The same sources and JDK release give the same bytes anywhere.
set -euo pipefail

fail() {
	echo "build.sh: $*" >&2
	exit 1
}

[[ $# == 1 || $# == 2 ]] || fail "usage: bridge/build.sh SPARK_3_5_HOME [OUT.jar]"
here=$(cd "$(dirname "$0")" && pwd)
spark=$1
out=${2:-$here/bobbin-bridge.jar}
jdk=${JAVA_HOME:+$JAVA_HOME/bin/}

# Java 8 cannot read Spark 4's classes, and Scala 2.13's would leave their traces in ours.
compgen -G "$spark/jars/spark-yarn_2.12-3.5.*.jar" >/dev/null ||
	fail "$spark/jars has no spark-yarn_2.12-3.5.*.jar; name the home of a Spark 3.5"
command -v "${jdk}javac" >/dev/null || fail "${jdk}javac is missing; install JDK 17 or set JAVA_HOME"
compiler=$("${jdk}javac" -version 2>&1 | grep '^javac')
[[ $compiler == "javac 17"* ]] ||
	echo "build.sh: the committed jar comes from JDK 17; $compiler may give other bytes" >&2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/classes"

# The warnings turned off are about Spark's jars (path, classfile) and Java 8's age (options).
find "$here/src" -name '*.java' -print0 | LC_ALL=C sort -z |
	xargs -0 "${jdk}javac" --release 8 -encoding UTF-8 -proc:none -Werror -Xlint:all,-path,-classfile,-options \
		-classpath "$spark/jars/*" -d "$work/classes"

# Stored, not compressed: the bytes then do not depend on the machine's zlib.
(
	cd "$work/classes"
	find org -type f -print0 | LC_ALL=C sort -z |
		xargs -0 "${jdk}jar" --create --file "$work/bridge.jar" --no-manifest --no-compress --date 2000-01-01T00:00:00Z
)
mv "$work/bridge.jar" "$out"
