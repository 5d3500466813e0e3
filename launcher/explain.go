package launcher

import (
	"context"
	"strings"

	"github.com/bobbin/bobbin/yarn"
)

// whyWaiting says which limit holds up an application or its executors, or "" if none does.
func (a *Application) whyWaiting(_ context.Context, status Status) string {
	if status.State != yarn.StateAccepted || status.Progress != nil {
		return ""
	}
	return strings.TrimSpace(status.Diagnostics)
}

// WhyWaiting says which limit holds up the application or its executors, or "" if none does.
func (a *Application) WhyWaiting(ctx context.Context) string {
	status, err := a.Status(ctx)
	if err != nil {
		return ""
	}
	return a.whyWaiting(ctx, status)
}
