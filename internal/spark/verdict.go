package spark

import "github.com/bobbin/bobbin/am"

// Verdict words a failure for the job's user.
func (c *Container) Verdict(result am.Result) am.Verdict {
	return am.Verdict{Cause: result.Cause}
}
