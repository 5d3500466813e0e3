package spark

import (
	"cmp"
	"regexp"

	"github.com/bobbin/bobbin/internal/spark/verdict"
)

// Redacted returns the job's settings as lines of key=value. As in Spark, a
// value is hidden if it or its key matches spark.redaction.regex.
func (j *Job) Redacted() []string {
	secret, err := regexp.Compile(cmp.Or(j.text("spark.redaction.regex"), verdict.DefaultSecretPattern))
	var lines []string
	for _, key := range sortedKeys(j.settings) {
		value := j.settings[key]
		// A pattern that only Java can read might match anything.
		if err != nil || secret.MatchString(key) || secret.MatchString(value) {
			value = "(redacted)"
		}
		lines = append(lines, key+"="+hidePasswords(value))
	}
	return lines
}

var passwordPattern = regexp.MustCompile(`(://[^/:@\s]*):[^/\s]*@`)

// hidePasswords hides those in URLs.
func hidePasswords(text string) string {
	return passwordPattern.ReplaceAllString(text, "$1:(redacted)@")
}
