//go:build integration

package e2e_test

import (
	"slices"
	"strings"

	"github.com/bobbin/bobbin/test/support/vendorsite"
)

// install lays the vendor out, and has the test's commands use it.
func (s *site) install(v vendorsite.Vendor, in vendorsite.Surroundings) {
	s.Helper()
	home, err := v.Install(s.spark, in)
	must(s.T, err)
	s.spark = home
	s.env = append(slices.DeleteFunc(s.env, func(pair string) bool { return strings.Contains(pair, "_CONF_DIR=") }), "SPARK_HOME="+home)
}
