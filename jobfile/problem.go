package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// mostProblems bounds an error's length.
const mostProblems = 20

// problem is one thing wrong with a job.
type problem struct {
	// key is the value's place as a job file spells it, such as roles.worker.count.
	key  string
	text string
	// file and line are known only for a job that was read from a file.
	file string
	line int
}

func (p problem) Error() string {
	text := p.text
	if p.key != "" {
		text = p.key + ": " + text
	}
	if p.file != "" {
		text = fmt.Sprintf("%s:%d: %s", p.file, p.line, text)
	}
	return text
}

type problems []problem

func (ps *problems) add(key, format string, args ...any) {
	*ps = append(*ps, problem{key: key, text: fmt.Sprintf(format, args...)})
}

// err has a line for each problem, in the file's order. It is nil if there are none.
func (ps problems) err() error {
	slices.SortStableFunc(ps, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for i, p := range ps {
		if i == mostProblems {
			errs = append(errs, fmt.Errorf("and %d more", len(ps)-i))
			break
		}
		errs = append(errs, p)
	}
	return errors.Join(errs...)
}

// below is the key of a value inside another.
func below(key, name string) string {
	if key == "" {
		return name
	}
	return key + "." + name
}

// synonyms are what other tools call our keys.
var synonyms = map[string]string{
	"instances": "count", "replicas": "count", "vcores": "cores", "cpu": "cores", "cpus": "cores", "mem": "memory",
	"script": "command", "cmd": "command", "environment": "env", "node_label": "label", "docker": "image",
	"max_restarts": "restarts", "retries": "restarts", "depends": "after", "depends_on": "after",
	"services": "roles", "workers": "roles", "master": "driver", "max_attempts": "attempts", "acls": "viewers",
}

// suggest says which of the known names may have been meant, or else lists them.
func suggest(typed string, known []string) string {
	typed = strings.ToLower(typed)
	edits := func(name string) int { return levenshtein.ComputeDistance(typed, strings.ToLower(name)) }
	best := synonyms[typed]
	if !slices.Contains(known, best) {
		best = slices.MinFunc(known, func(a, b string) int { return cmp.Compare(edits(a), edits(b)) })
		if edits(best) > min(2, len(best)/2) {
			return "choose from " + strings.Join(known, ", ")
		}
	}
	return "did you mean " + best + "?"
}
