package login

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/yarn"
)

func TestNew(t *testing.T) {
	secret := []yarn.Token{{Password: []byte("secret")}}
	nowhere := func(string) string { return "/missing" }
	for want, options := range map[string]Options{
		"ann":                     {User: "ann", Principal: "p", Keytab: "k"},
		"ann for ben":             {User: "ann", ProxyUser: "ben"},
		"ann (delegation tokens)": {Secure: true, User: "ann", Tokens: secret},
	} {
		if who, err := New(options); err != nil || fmt.Sprintf("%+v", who) != want {
			t.Errorf("got %v, %v; want %s", who, err, want)
		}
	}
	for want, options := range map[string]Options{
		"go together":    {Secure: true, Principal: "ann"},
		"cannot act for": {Secure: true, Tokens: secret, ProxyUser: "ben"},
		"KRB5_CONFIG":    {Secure: true, Getenv: nowhere},
	} {
		_, err := New(options)
		if e, ok := errors.AsType[*Error](err); !ok || !strings.Contains(e.Error(), want) {
			t.Errorf("got %#v, want an Error with %q", err, want)
		}
	}
}

func TestNewTokensReplaceOnlyTheirOwnKind(t *testing.T) {
	token := func(kind, service, id string) yarn.Token {
		return yarn.Token{Kind: kind, Service: service, Identifier: []byte(id)}
	}
	who, _ := New(Options{Secure: true, Tokens: []yarn.Token{token("fs", "a:1", "old"), token("fs", "b:1", "other"), token("rm", "a:1,b:1", "rm")}})
	who.SetTokens([]yarn.Token{token("fs", "a:1", "new")})
	for _, c := range [][3]string{{"fs", "a:1", "new"}, {"fs", "b:1", "other"}, {"rm", "b:1", "rm"}, {"fs", "c:1", ""}} {
		if got, ok := who.Token(c[0], c[1]); string(got.Identifier) != c[2] || ok != (c[2] != "") {
			t.Errorf("%q: got %q", c, got.Identifier)
		}
	}
}

const siteRules = `RULE:[2:$1@$0](rm@.*R)s/.*/yarn/
	RULE:[1:$1@$0](.*@CORP)s/@.*///L
	RULE:[2:$2;$1](admin;.*)s/(.*);(.*)/$2_$1/
	RULE:[1:$1](a.b.c)s/\./\$/g RULE:[1:$1@$0](.*@KEPT)
	DEFAULT`

func TestShortNames(t *testing.T) {
	for _, c := range []struct {
		rules, principal, want string
		likeMIT                bool
	}{
		{siteRules, "ann@R", "ann", false},
		{siteRules, "ann/host@R", "ann", false},
		{siteRules, "rm/host@R", "yarn", false},
		{siteRules, "farm/host@R", "farm", false},
		{siteRules, "Ann@CORP", "ann", false},
		{siteRules, "ann/admin@R", "ann_admin", false},
		{siteRules, "a.b.c@R", "a$b$c", false},
		{siteRules, "ann@KEPT", "ann@KEPT", true},
		{siteRules, "ann@FAR", "ann@FAR", true},
		{siteRules, "ann@KEPT", "error: no plain name", false},
		{siteRules, "ann@FAR", "error: no rule", false},
		{"RULES", "ann@R", `error: no rule at "RULES"`, false},
		{"RULE:[1:$1]s/a(?=n)/b/", "ann@R", "error: look-around", false},
	} {
		got, err := nameRules{text: c.rules, defaultRealm: "R", likeMIT: c.likeMIT}.shorten(c.principal)
		if part, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && got != c.want {
			t.Errorf("%s: got %q, %v; want %s", c.principal, got, err, c.want)
		}
	}
}

func FuzzShortNames(f *testing.F) {
	f.Add(siteRules, "ann/admin@R")
	f.Fuzz(func(t *testing.T, rules, principal string) {
		if name, err := (nameRules{text: rules, defaultRealm: "R"}).shorten(principal); err == nil && (name == "" || strings.ContainsAny(name, "/@")) {
			t.Errorf("%q is no user's name", name)
		}
	})
}
