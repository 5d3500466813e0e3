package allocator

import (
	"maps"
	"slices"

	"github.com/bobbin/bobbin/yarn"
)

// releases are the containers given back. Each is sent once, but kept until
// its completion arrives, since a restarted ResourceManager must hear it again.
type releases struct {
	unconfirmed map[yarn.ContainerID]bool
	unsent      map[yarn.ContainerID]bool
}

func newReleases() releases {
	return releases{unconfirmed: map[yarn.ContainerID]bool{}, unsent: map[yarn.ContainerID]bool{}}
}

func (r *releases) add(id yarn.ContainerID) {
	r.unconfirmed[id] = true
	r.unsent[id] = true
}

func (r *releases) confirm(id yarn.ContainerID) {
	delete(r.unconfirmed, id)
	delete(r.unsent, id)
}

func (r *releases) takeUnsent() []yarn.ContainerID {
	ids := slices.SortedFunc(maps.Keys(r.unsent), yarn.ContainerID.Compare)
	clear(r.unsent)
	return ids
}

func (r *releases) resync() { maps.Copy(r.unsent, r.unconfirmed) }
