// Command executor-launcher is the ApplicationMaster of a Spark job in client
// mode. YARN starts it, and it dials the `bobbin attach` beside the driver.
package main

import (
	"os"

	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/internal/spark/appmaster"
)

func main() {
	os.Exit(appmaster.Program{
		Name: "executor-launcher", Usage: spark.LauncherUsage, Parse: spark.ParseLauncherArgs,
	}.Main())
}
