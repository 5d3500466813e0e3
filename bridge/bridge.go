// Package bridge holds the Java code that connects an unmodified Spark driver
// to Bobbin's ApplicationMaster. The jar is built from src by build.sh and
// committed, so that `go build` needs no JDK.
package bridge

import _ "embed"

//go:embed bobbin-bridge.jar
var jar string

// Jar returns a copy of the bridge's jar, which goes before Spark's jars on a driver's class path.
func Jar() []byte { return []byte(jar) }
