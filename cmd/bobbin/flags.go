package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const day = 24 * time.Hour

// parseTime takes Go's spellings, such as 90s or 1h30m, and Spark's min and d, which submit takes too.
func parseTime(text string) (time.Duration, bool) {
	for suffix, unit := range map[string]time.Duration{"min": time.Minute, "d": day} {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			count, err := strconv.ParseUint(digits, 10, 16)
			return time.Duration(count) * unit, err == nil
		}
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration >= 0
}

// timeFlag is a pflag.Value for what parseTime reads.
type timeFlag time.Duration

func (f *timeFlag) Set(text string) error {
	duration, ok := parseTime(text)
	if !ok {
		return errors.New("give a time with its unit, such as 90s, 10min or 2h")
	}
	*f = timeFlag(duration)
	return nil
}

func (f *timeFlag) String() string {
	if *f == 0 {
		return "0" // which the help leaves out
	}
	return time.Duration(*f).String()
}

func (*timeFlag) Type() string { return "time" }

// declareConf adds --conf to a command that is to see the site as the user's jobs do.
func declareConf(flags *pflag.FlagSet, pairs *[]string) {
	flags.StringArrayVarP(pairs, "conf", "c", nil, "a `key=value` that your jobs set, such as spark.yarn.stagingDir")
}

// parseConf quotes no value, which may be a secret.
func parseConf(pairs []string) (map[string]string, error) {
	settings := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || !strings.HasPrefix(key, "spark.") {
			return nil, fmt.Errorf("--conf %q is not of the form spark.key=value", key)
		}
		settings[key] = value
	}
	return settings, nil
}
