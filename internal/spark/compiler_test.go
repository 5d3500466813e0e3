package spark

import (
	"strings"
	"testing"
)

const defaultThresholds = "-XX:Tier4BackEdgeThreshold=800000 -XX:Tier4CompileThreshold=300000 " +
	"-XX:Tier4InvocationThreshold=100000 -XX:Tier4MinInvocationThreshold=12000"

func TestOptimiserThresholds(t *testing.T) {
	for settings, want := range map[string]string{
		"spark.app.name=defaults":                                      defaultThresholds,
		"spark.bobbin.optimiseAfter=3":                                 "-XX:Tier4InvocationThreshold=15000",
		"spark.bobbin.optimiseAfter=1":                                 "",
		"spark.bobbin.shortJob=true":                                   "",
		"spark.executor.extraJavaOptions=-XX:-TieredCompilation":       "",
		"spark.executorEnv.JAVA_TOOL_OPTIONS=-XX:CompileThreshold=100": "",
	} {
		command := newNode(t, "4.1.2", settings).executor().Command
		if !strings.Contains(command, want) || strings.Contains(command, "Tier4") != (want != "") {
			t.Errorf("with %s, an executor gets %s", settings, command)
		}
	}

	r := reader{settings: Settings{keyOptimiseAfter: "1001"}}
	if r.compilerOptions(nil); r.err == nil || !strings.Contains(r.err.Error(), "at most 1000") {
		t.Errorf("a factor of 1001 gives %v", r.err)
	}
}
