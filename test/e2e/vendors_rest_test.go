//go:build integration && vendors

package e2e_test

import "testing"

// With TestJobsOnVendorsSites, each site runs Java, Python and SQL in both deploy modes.
func TestOtherJobsOnVendorsSites(t *testing.T) {
	onVendorsSites(t, func(turn int) []string { return [][]string{{"python", "sql"}, {"java", "sql"}}[turn] })
}
