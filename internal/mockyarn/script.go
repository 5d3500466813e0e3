package mockyarn

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// script is a container's launch script. As in Hadoop, what comes from the
// launch context goes between double quotes unescaped. The node's own values
// are quoted, so that the cluster's folder may have any name.
type script struct {
	*run
	// env and command are the launch context's, with the markers replaced.
	env     map[string]string
	command string
	// links maps names in the working directory to the cache.
	links map[string]string
}

func newScript(r *run, links map[string]string) script {
	s := script{run: r, env: map[string]string{}, command: replaceMarkers(r.launch.Command, r.logDir), links: links}
	for name, value := range r.launch.Env {
		if _, taken := r.own[name]; !taken {
			s.env[name] = replaceMarkers(value, r.logDir)
		}
	}
	return s
}

// replaceMarkers works in Hadoop's order, in which one replacement can complete the next marker.
func replaceMarkers(text, logDir string) string {
	for _, pair := range [][2]string{{"<LOG_DIR>", logDir}, {"<CPS>", ":"}, {"<ADD_OPENS>", "--add-opens=java.base/java.lang=ALL-UNNAMED"}, {"{{", "$"}, {"}}", ""}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func (s script) text() string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	line("#!/bin/bash\n\nset -o pipefail -e")
	line("exec >%s 2>%s", quote(s.own["PRELAUNCH_OUT"]), quote(s.own["PRELAUNCH_ERR"]))
	for _, name := range slices.Sorted(maps.Keys(s.inherited)) {
		if _, given := s.env[name]; !given {
			line("export %s=%s", name, quote(s.inherited[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.own)) {
		line("export %s=%s", name, quote(s.own[name]))
	}
	line(`export JVM_PID="$$"`)
	for _, name := range inDependencyOrder(s.env) {
		line(`export %s="%s"`, name, s.env[name])
	}
	for _, link := range slices.Sorted(maps.Keys(s.links)) {
		if dir := path.Dir(link); dir != "." {
			line("mkdir -p %s", dir)
		}
		line(`ln -sf -- %s "%s"`, quote(s.links[link]), link)
	}
	line("cp %s %s", scriptName, quote(s.logDir))
	line(`exec /bin/bash -c "%s"`, s.command)
	return out.String()
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

var referencePattern = regexp.MustCompile(`\$\{?#?(\w+)`)

// inDependencyOrder puts each variable after those that its value refers to.
func inDependencyOrder(env map[string]string) []string {
	var order []string
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		value, ok := env[name]
		if !ok || seen[name] {
			return
		}
		seen[name] = true
		for _, reference := range referencePattern.FindAllStringSubmatch(value, -1) {
			visit(reference[1])
		}
		order = append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		visit(name)
	}
	return order
}
