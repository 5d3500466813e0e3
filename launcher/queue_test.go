package launcher

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/rmclient"
)

func TestOnlyAnUnknownQueueIsCalledMissing(t *testing.T) {
	for reason, want := range map[string]string{
		"submitted by user ada to unknown queue: night": `there is no queue "night"; give --queue one of root.default`,
		"User ada does not have permission to submit":   "does not have permission",
	} {
		err := explainProbe(&rmclient.RejectedError{Reason: reason}, "night", []string{"root.default"})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", reason, err, want)
		}
	}
}
