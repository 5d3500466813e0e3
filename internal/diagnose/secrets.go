package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// DefaultSecretPattern is the default of spark.redaction.regex.
const DefaultSecretPattern = `(?i)secret|password|token|access[.]?key`

const (
	redacted = "(redacted)"
	// shortestSecret keeps a value such as 1 or on from blotting out a text.
	shortestSecret = 4
)

var (
	defaultNames = regexp.MustCompile(DefaultSecretPattern)
	// pairName matches NAME= and, as in JSON or a Python dict, "NAME":.
	pairName      = regexp.MustCompile(`([\w.-]+)(?:=|["']: ?)`)
	pairValue     = regexp.MustCompile(`^(?:"([^"\n]*)"|'([^'\n]*)'|([^\s&;,"')]+))`)
	passwordInURL = regexp.MustCompile(`://[^\s/:@]*:([^\s/@]+)@`)
)

// Secrets hides a job's secrets in any text. The zero value knows only Spark's default pattern.
type Secrets struct {
	names, parts *regexp.Regexp
	values       []string
}

// NewSecrets finds the secrets among named values and a program's arguments. namePattern and partPattern
// are spark.redaction.regex and spark.redaction.string.regex, and either may be "".
func NewSecrets(namePattern, partPattern string, named map[string]string, args []string) Secrets {
	var (
		s   Secrets
		err error
	)
	if s.names, err = regexp.Compile(cmp.Or(namePattern, DefaultSecretPattern)); err != nil {
		s.names = regexp.MustCompile("") // a pattern that only Java can read might match any name
	}
	if partPattern != "" {
		s.parts, _ = regexp.Compile(partPattern) // nothing can stand in for one that only Java can read
	}
	for name, value := range named {
		if s.names.MatchString(name) {
			s.values = append(s.values, strings.Split(value, "\n")...)
		}
		s.values = append(s.values, s.within(value)...)
	}
	for i, arg := range args {
		if i > 0 && namesSecret(s.names, args[i-1]) {
			s.values = append(s.values, arg)
		}
		s.values = append(s.values, s.within(arg)...)
	}
	return s
}

// within returns the values that text itself marks as secret.
func (s Secrets) within(text string) []string {
	var values []string
	for _, at := range pairName.FindAllStringSubmatchIndex(text, -1) {
		if !cmp.Or(s.names, defaultNames).MatchString(text[at[2]:at[3]]) {
			continue
		}
		if m := pairValue.FindStringSubmatch(text[at[1]:min(len(text), at[1]+maxLineLength)]); m != nil {
			values = append(values, cmp.Or(m[1:]...))
		}
	}
	for _, m := range passwordInURL.FindAllStringSubmatch(text, -1) {
		values = append(values, m[1])
	}
	return values
}

// With adds the values that text marks as secret.
func (s Secrets) With(text string) Secrets {
	s.values = slices.Concat(s.values, s.within(text))
	return s
}

// Hide replaces each secret wherever it appears.
func (s Secrets) Hide(text string) string {
	values := s.With(text).values
	if s.parts != nil {
		values = append(values, s.parts.FindAllString(text, -1)...)
	}
	// The longest goes first, in case it begins with another.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	pairs := []string{redacted, redacted}
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= shortestSecret && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
			pairs = append(pairs, value, redacted)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// HideWords is Hide for the words of a command, or for NAME=VALUE pairs. As in Spark, a value goes
// whole, however short it is, if a secret's name is anywhere in its pair or in the flag before it.
func (s Secrets) HideWords(words []string) []string {
	names, hidden := cmp.Or(s.names, defaultNames), make([]string, len(words))
	for i, word := range words {
		switch name, _, isPair := strings.Cut(word, "="); {
		case i > 0 && namesSecret(names, words[i-1]):
			hidden[i] = redacted
		case isPair && names.MatchString(word):
			hidden[i] = s.Hide(name) + "=" + redacted
		default:
			hidden[i] = s.Hide(word)
		}
	}
	return hidden
}

// namesSecret reports whether a word is a flag whose value, in the next word, is a secret.
func namesSecret(names *regexp.Regexp, word string) bool {
	return strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && names.MatchString(word)
}

// Show is Hide for a text that goes into diagnostics: it also bounds it, and spells out control characters.
func (s Secrets) Show(text string) string { return Tidy(s.Hide(text)) }
