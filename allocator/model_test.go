package allocator_test

import (
	"maps"
	"slices"

	"github.com/bobbin/bobbin/yarn"
)

type row struct {
	priority int
	location string
}

// modelRM is the part of a ResourceManager that an allocator must agree with.
type modelRM struct {
	racks    map[string]string
	rows     map[row]int // no zeros
	excluded map[string]bool
	live     map[yarn.ContainerID]yarn.Container
	granted  int
	// outbox waits for a reply that gets through.
	outbox yarn.AllocateResponse
}

func newModelRM(racks map[string]string) *modelRM {
	return &modelRM{
		racks:    racks,
		rows:     map[row]int{},
		excluded: map[string]bool{},
		live:     map[yarn.ContainerID]yarn.Container{},
	}
}

func (rm *modelRM) set(r row, count int) {
	rm.rows[r] = count
	if count <= 0 {
		delete(rm.rows, r)
	}
}

func (rm *modelRM) receive(request yarn.AllocateRequest) {
	for _, ask := range request.Asks {
		rm.set(row{ask.Priority, ask.Location}, ask.Count)
	}
	for _, id := range request.Releases {
		rm.end(id, yarn.ExitAborted)
	}
	for _, host := range request.ExcludeHosts {
		rm.excluded[host] = true
	}
	for _, host := range request.ReadmitHosts {
		delete(rm.excluded, host)
	}
}

// grant gives a container on host if the table allows one, and lowers the rows that it used.
func (rm *modelRM) grant(priority int, host string) {
	if rm.rows[row{priority, yarn.AnyHost}] == 0 || rm.excluded[host] {
		return
	}
	for _, location := range []string{host, rm.racks[host], yarn.AnyHost} {
		r := row{priority, location}
		rm.set(r, rm.rows[r]-1)
	}
	rm.granted++
	c := container(rm.granted, host, priority)
	rm.live[c.ID] = c
	rm.outbox.Granted = append(rm.outbox.Granted, c)
}

func (rm *modelRM) end(id yarn.ContainerID, status int) {
	if _, ok := rm.live[id]; ok {
		delete(rm.live, id)
		rm.outbox.Completed = append(rm.outbox.Completed, yarn.ContainerStatus{ID: id, Complete: true, ExitStatus: status})
	}
}

func (rm *modelRM) reply() yarn.AllocateResponse {
	response := rm.outbox
	rm.outbox = yarn.AllocateResponse{}
	return response
}

// restart forgets all that the nodes cannot tell it again.
func (rm *modelRM) restart() {
	clear(rm.rows)
	clear(rm.excluded)
	for _, c := range rm.outbox.Granted {
		delete(rm.live, c.ID)
	}
	rm.outbox.Granted = nil
}

func (rm *modelRM) liveIDs() []yarn.ContainerID {
	return slices.SortedFunc(maps.Keys(rm.live), yarn.ContainerID.Compare)
}
