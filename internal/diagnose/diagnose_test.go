package diagnose

import (
	"strings"
	"testing"
)

func TestSecrets(t *testing.T) {
	named := map[string]string{
		"spark.db.password": "hunter2", "spark.db.secret": "hunter2-and-more", "spark.tokens.enabled": "false", "spark.app.name": "tokenizer",
		"spark.driver.extraJavaOptions": "-Da=visible -Ddb.password=in-option", "spark.pin": "8765",
	}
	usual := NewSecrets("", `card-\d+`, named, []string{"--token", "in-args", "--table", "orders"})
	for _, test := range []struct {
		secrets    Secrets
		text, want string
	}{
		{usual, "hunter2, hunter2-and-more, in-option, in-args, card-42", "#, #, #, #, #"},
		{usual, "false tokenizer visible orders 8765; unexpected token: comma", "false tokenizer visible orders 8765; unexpected token: comma"},
		{usual, "url=jdbc:x://ann:in-url@db/?Password=in-query&a=bcde in-query", "url=jdbc:x://ann:#@db/?Password=#&a=bcde #"},
		{usual, `{'accessKey': 'two words'} secret="in quotes"`, `{'accessKey': '#'} secret="#"`},
		{NewSecrets("pin", "", named, nil), "8765 hunter2", "# hunter2"},
		{NewSecrets("(?<!only)java", "", named, nil), "8765 hunter2", "# #"},
	} {
		if got := test.secrets.Hide(test.text); got != strings.ReplaceAll(test.want, "#", redacted) {
			t.Errorf("%q became %q", test.text, got)
		}
	}
}
