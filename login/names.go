package login

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const rulesKey = "hadoop.security.auth_to_local"

// nameRules turn a principal into a user's name.
type nameRules struct {
	text, defaultRealm string
	// likeMIT lets a name keep its host and realm.
	likeMIT bool
}

// A rule is DEFAULT, or RULE:[parts:format](filter)s/from/to/g, where all after the bracket is optional. /L may follow.
var (
	rulePattern = regexp.MustCompile(`^\s*(?:DEFAULT|RULE:\[(?P<parts>\d+):(?P<format>[^\]]*)\]` +
		`(?:\((?P<filter>[^)]*)\))?(?:s/(?P<from>[^/]*)/(?P<to>[^/]*)/(?P<all>g)?)?)/?(?P<lower>L)?\s*`)
	reference = regexp.MustCompile(`\$\d+`)
	// javaEscape finds what is special in a replacement for Java's regular expressions.
	javaEscape = regexp.MustCompile(`\\.|\$\d`)
)

// shorten applies the first rule that fits.
func (r nameRules) shorten(principal string) (string, error) {
	name, realm, _ := strings.Cut(principal, "@")
	parts := append([]string{realm}, strings.Split(name, "/")...)
	for rest := r.text; rest != ""; {
		match := rulePattern.FindStringSubmatch(rest)
		if match == nil {
			return "", &Error{Problem: fmt.Sprintf("%s has no rule at %.40q", rulesKey, rest), Fix: "use the cluster's core-site.xml"}
		}
		rest = rest[len(match[0]):]
		short, err := r.apply(func(field string) string { return match[rulePattern.SubexpIndex(field)] }, parts)
		if err != nil {
			return "", &Error{
				Problem:     fmt.Sprintf("cannot apply %s in %s: %v", strings.TrimSpace(match[0]), rulesKey, err),
				Fix:         "write the rule without look-around or back references",
				Unsupported: true,
			}
		}
		if short == "" {
			continue
		}
		if !r.likeMIT && strings.ContainsAny(short, "/@") {
			return "", &Error{Problem: fmt.Sprintf("%s turns %s into %s, which is no plain name", rulesKey, principal, short), Fix: "have the rule drop the host and the realm"}
		}
		return short, nil
	}
	if r.likeMIT {
		return principal, nil
	}
	return "", &Error{Problem: fmt.Sprintf("no rule of %s fits %s", rulesKey, principal), Fix: "use the cluster's core-site.xml, and check default_realm in krb5.conf"}
}

// apply returns "" if the rule does not fit. Parts starts with the realm.
func (r nameRules) apply(rule func(field string) string, parts []string) (string, error) {
	var name string
	switch {
	case rule("parts") == "" && parts[0] == r.defaultRealm:
		name = parts[1]
	case rule("parts") == strconv.Itoa(len(parts)-1):
		name = reference.ReplaceAllStringFunc(rule("format"), func(ref string) string {
			if i, err := strconv.Atoi(ref[1:]); err == nil && i < len(parts) {
				return parts[i]
			}
			return ref
		})
	default:
		return "", nil
	}
	if rule("filter") != "" {
		if fits, err := regexp.MatchString("^(?:"+rule("filter")+")$", name); !fits {
			return "", err
		}
	}
	if rule("from") != "" {
		var err error
		if name, err = substitute(name, rule("from"), rule("to"), rule("all") != ""); err != nil {
			return "", err
		}
	}
	if rule("lower") != "" {
		name = strings.ToLower(name)
	}
	return name, nil
}

func substitute(name, from, to string, all bool) (string, error) {
	pattern, err := regexp.Compile(from)
	if err != nil {
		return "", err
	}
	to = javaEscape.ReplaceAllStringFunc(to, func(special string) string {
		if special[0] == '$' {
			return "${" + special[1:] + "}"
		}
		return strings.ReplaceAll(special[1:], "$", "$$")
	})
	if all {
		return pattern.ReplaceAllString(name, to), nil
	}
	first := pattern.FindStringSubmatchIndex(name)
	if first == nil {
		return name, nil
	}
	return name[:first[0]] + string(pattern.ExpandString(nil, to, name, first)) + name[first[1]:], nil
}
