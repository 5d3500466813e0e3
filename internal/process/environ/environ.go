// Package environ converts between a process's variables by name and as NAME=value pairs.
package environ

import (
	"maps"
	"slices"
	"strings"
)

// Parse reads pairs, as from os.Environ. Later ones win.
func Parse(pairs []string) map[string]string {
	env := map[string]string{}
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok {
			env[name] = value
		}
	}
	return env
}

// Pairs undoes Parse. The result is in the order of the names, and never nil, which to package exec would mean our own.
func Pairs(env map[string]string) []string {
	pairs := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}
