package plan

import (
	"testing"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/jobfile"
	"github.com/bobbin/bobbin/yarn"
)

func TestContainersAllowForBobbinsOwnShare(t *testing.T) {
	const plain = "{roles: {w: {command: x}}}"
	for _, c := range []struct {
		job            string
		vmemRatio      float64
		master, worker int64
	}{
		{plain, 0, 640, 512},
		{plain, 2.1, 640, 512 + 640},
		{plain, 4, 640, 512 + 336},
		{"{roles: {w: {command: x, count: 4000}}}", 0, 64 + 4000, 512},
		{"{driver: {command: d, memory: 1g}, roles: {w: {command: x, count: 100}}}", 0, 1024 + 64 + 100, 512},
		{"{driver: {command: d, memory: 1g}, roles: {w: {command: x, memory: 8g}}}", 2.1, 1024 + 64 + 1 + 640, 8192},
	} {
		parsed, err := jobfile.Parse([]byte(c.job), "job", "/")
		if err != nil {
			t.Fatal(err)
		}
		spec, err := NewSpec(parsed, application.Supervision{}, false)
		if err == nil {
			spec.LargestMB, spec.AddressSpaceMB = 8192, addressSpaceMB(c.vmemRatio)
			_, err = spec.fit(yarn.Resource{MemoryMB: 8192, VCores: 4})
		}
		if err != nil {
			t.Fatal(err)
		}
		if master, worker := spec.masterMB(), spec.Container(spec.Job.Roles[0]).MemoryMB; master != c.master || worker != c.worker {
			t.Errorf("%s with a ratio of %v gets %d and %d MB; want %d and %d", c.job, c.vmemRatio, master, worker, c.master, c.worker)
		}
	}
}
