package session_test

import (
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/hadoop/rpc"
	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/hadoop/wire"
	"github.com/bobbin/bobbin/internal/mockyarn"
	"github.com/bobbin/bobbin/internal/session"
	"github.com/bobbin/bobbin/test/support/yarntest"
)

func TestVirtualMemoryCountsAsTheSiteOrItsReleaseSays(t *testing.T) {
	for _, test := range []struct {
		settings string
		// refusal is the class with which the ResourceManager answers a call of 3.2's.
		refusal string
		want    float64
	}{
		{"", "", 0},
		{"", rpc.ClassNoSuchMethod, 2.1},
		{"", "org.apache.commons.lang3.NotImplementedException", 0},
		{"vmem-check-enabled=false", rpc.ClassNoSuchMethod, 0},
		{"vmem-check-enabled=true", "", 2.1},
		{"resource.memory.enforced=false vmem-pmem-ratio=4", "", 4},
		{"resource.memory.enforced=false vmem-check-enabled=false", "", 0},
	} {
		c := yarntest.StartMock(t, mockyarn.Options{NoProcesses: true})
		if test.refusal != "" {
			c.Mock.Once(wire.NodeAttributes, mockyarn.Fail(test.refusal, "not here"))
		}
		hadoop, err := site.Load(c.ConfDir())
		yarntest.Must(t, err)
		for _, setting := range strings.Fields(test.settings) {
			key, value, _ := strings.Cut(setting, "=")
			hadoop.Set("yarn.nodemanager."+key, value)
		}
		pool := session.NewPool(session.Output{})
		s, err := pool.Open(application.Site{Hadoop: hadoop}, 0)
		yarntest.Must(t, err)
		if got := s.VmemRatio(t.Context()); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
		pool.Close()
	}
}
