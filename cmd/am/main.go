// Command am is the ApplicationMaster of a Spark job in cluster mode. YARN
// starts it, with the arguments that Spark's own ApplicationMaster takes.
package main

import (
	"os"

	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/internal/spark/appmaster"
)

func main() {
	os.Exit(appmaster.Program{Name: "am", Usage: spark.AMUsage, Parse: spark.ParseAMArgs}.Main())
}
