package conf_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/plan"
	"github.com/bobbin/bobbin/test/support/sparktest"
)

func TestKeysThatAreNotHonouredAreNeverSilent(t *testing.T) {
	g := sparktest.New(t)
	g.Install("4.1.2-amzn-0") // which reads one key more than Apache's build
	var warnings []string
	g.Next = func(spec conf.Spec) error {
		checked, err := plan.Check(spec)
		if err != nil {
			return err
		}
		p, err := plan.New(t.Context(), spec, checked, g.FileSystems(spec))
		warnings = p.Warnings
		return err
	}
	for key, heading := range conf.Headings() {
		if strings.HasSuffix(key, ".") {
			key += "x"
		}
		_, err := g.TryClient(key + "=1")
		_, fallsBack := errors.AsType[*conf.FallbackError](err)
		var ok bool
		switch heading {
		case "Honoured":
			ok = !fallsBack && (err != nil || len(warnings) == 0)
		case "Handed to Spark":
			ok = fallsBack && strings.Contains(err.Error(), key)
		case "Declined with a warning":
			ok = err == nil && len(warnings) == 1 && strings.Contains(warnings[0], key)
		case "Refused":
			ok = err != nil && !fallsBack && strings.Contains(err.Error(), key)
		}
		if !ok {
			t.Errorf("%s is not treated as listed: error %v", key, err)
		}
	}
}

func TestMistypedKeys(t *testing.T) {
	g := sparktest.New(t)
	for key, want := range map[string]string{
		"spark.bobbin.killonexit":  "did you mean spark.bobbin.killOnExit?",
		"spark.bobbin.kye":         "did you mean spark.bobbin.key?",
		"spark.Bobbin.amMemory":    "did you mean spark.bobbin.amMemory?",
		"spark.bobbin.start-timeo": "did you mean spark.bobbin.startTimeout?",
		"spark.bobbin.whatever":    "which are spark.bobbin.amDir, ",
	} {
		g.Refuses("--conf "+key+"=1 app.jar", key, want)
	}
	g.Refuses("--conf spark.bobbin.kye=1 -c spark.yarn.am.tokenConfRegex=x app.jar", "did you mean")

	for key, want := range map[string]string{
		"spark.yarn.qeueu":                "did you mean spark.yarn.queue?",
		"spark.yarn.maxappattempts":       "did you mean spark.yarn.maxAppAttempts?",
		"spark.yarn.maxAttempts":          "did you mean spark.yarn.maxAppAttempts?",
		"spark.yarn.appmasterEnv.My_Name": "did you mean spark.yarn.appMasterEnv.My_Name?",
		"spark.yarn.executorEnv.X":        "did you mean spark.executorEnv.X?",
		"spark.yarn.executor.memory":      "did you mean spark.executor.memory?",
		"spark.yran.queue":                "did you mean spark.yarn.queue?",
		"spark.bobin.key":                 "did you mean spark.bobbin.key?",
		"spark.yarn.site.costCentre":      "the driver gets it as it is",
		"spark.sql.shuffle.partitions":    "",
		"spark.app.id":                    "",
		"spark.my.queue":                  "",
	} {
		job := g.Spec("--conf " + key + "=1 app.jar")
		if got := strings.Join(job.Warnings, "\n"); !strings.HasSuffix(got, want) || (got == "") != (want == "") || job.Reader().Settings[key] != "1" {
			t.Errorf("%s is %q, with the warnings %q; want it kept, and %q", key, job.Reader().Settings[key], got, want)
		}
	}
}

func TestALaterReleasesKeyInTheSitesDefaultsStopsNobody(t *testing.T) {
	g := sparktest.New(t)
	g.Write("spark/conf/spark-defaults.conf", "spark.bobbin.fromTheFuture 1\nspark.bobbin.enabeld false\n")
	g.Holds(strings.Join(g.Spec("app.jar").Warnings, "\n"),
		`spark-defaults.conf:1: "spark.bobbin.fromTheFuture" has no effect`, "did you mean spark.bobbin.enabled?")
	live, err := g.TryClient("spark.bobbin.fromTheFuture=1")
	g.Must(err)
	g.Holds(strings.Join(live.Warnings, "\n"), `"spark.bobbin.fromTheFuture" has no effect`)

	// What a job asks for itself may be a promise that it relies on.
	g.Refuses("--conf spark.bobbin.fromTheFuture=2 app.jar", "not one of Bobbin's settings")
	g.Write("job.conf", "spark.bobbin.other 1\n")
	g.Refuses("--properties-file @/job.conf app.jar", "not one of Bobbin's settings")
}
