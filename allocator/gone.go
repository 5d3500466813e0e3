package allocator

import (
	"time"

	"github.com/bobbin/bobbin/yarn"
)

// Gone ends an executor on other evidence than the ResourceManager's, which after a restart never
// hears of a node that was lost meanwhile. The container is released, in case its node comes back.
func (a *Allocator) Gone(now time.Time, status yarn.ContainerStatus) {
	if a.byContainer[status.ID] != nil {
		a.complete(now, status)
		a.released.add(status.ID)
	}
}
