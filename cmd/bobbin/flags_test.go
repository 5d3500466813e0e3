package main

import (
	"strings"
	"testing"
)

func TestRunTakesTimesAsSubmitDoes(t *testing.T) {
	for _, flag := range []string{"start-timeout", "gang-deadline"} {
		for text, want := range map[string]string{"10min": "10m0s", "10m": "10m0s", "1h30m": "1h30m0s", "2d": "48h0m0s"} {
			flags := runCommand().Flags()
			if err := flags.Set(flag, text); err != nil || flags.Lookup(flag).Value.String() != want {
				t.Errorf("--%s %s gave %v, %v", flag, text, flags.Lookup(flag).Value, err)
			}
		}
		for _, text := range []string{"10", "-1s", "-1min", "min", "10 minutes", ""} {
			if err := runCommand().Flags().Set(flag, text); err == nil || !strings.Contains(err.Error(), "such as 90s") {
				t.Errorf("--%s %q gave %v", flag, text, err)
			}
		}
	}
}
