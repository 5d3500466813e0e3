package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// gang is the first start of the roles that are not outside it. While they have no workers, that is still to come.
//
//	gathering --all placed and connected--> formed
//	  |   ^
//	  v   |  a part has been held for the deadline; a random pause has passed
//	 resting
type gang struct {
	formed bool
	// giveBackAt is set while a part is held, and retryAt while it rests.
	giveBackAt, retryAt time.Time
	giveBacks           int
	// notice tells of the latest give-back.
	notice string
}

func (g *gang) resting() bool { return !g.retryAt.IsZero() }

// The pause after a give-back is 1 to 2 times a base, which doubles each time. Chance lets one of two rivals go first.
const (
	firstPause   = time.Second
	maxDoublings = 6
)

func (c *Controller) gatherGang() {
	g := &c.gang
	if c.reached(g.retryAt) {
		g.retryAt = time.Time{}
	}
	if g.formed || g.resting() || !c.resumed {
		return
	}
	var total, vacant, connected int
	for _, r := range c.gangRoles() {
		total, vacant, connected = total+r.open(), vacant+len(r.vacant), connected+r.inState[held]
	}
	switch {
	case vacant == 0 || vacant == total:
		// Fetching files may take long, and holds up no one else for ever.
		g.formed, g.giveBackAt = total > 0 && connected == total, time.Time{}
	case g.giveBackAt.IsZero():
		g.giveBackAt = c.now.Add(c.config.Job.GangDeadline)
	case c.reached(g.giveBackAt):
		c.giveBack(total-vacant, total)
	}
}

// gangYields reports whether the gang would only hold room that a role before it, and outside it, needs now.
func (c *Controller) gangYields() bool {
	if c.gang.formed {
		return false
	}
	waiting := c.gangRoles()
	for i := 0; i < len(waiting); i++ {
		for _, name := range waiting[i].After {
			switch first := c.roleNamed(name); {
			case first.passable || slices.Contains(waiting, first):
			case c.mayStart(first):
				return true
			default:
				waiting = append(waiting, first)
			}
		}
	}
	return false
}

func (c *Controller) gangRoles() []*role {
	return slices.DeleteFunc(slices.Clone(c.roles), func(r *role) bool { return r.OutsideGang })
}

func (c *Controller) giveBack(placed, total int) {
	g := &c.gang
	pause := time.Duration(float64(firstPause<<min(g.giveBacks, maxDoublings)) * (1 + c.config.Random()))
	g.giveBackAt, g.retryAt = time.Time{}, c.now.Add(pause)
	g.giveBacks++
	var missing []string
	for _, r := range c.gangRoles() {
		if vacant := len(r.vacant); vacant > 0 {
			missing = append(missing, fmt.Sprintf("%d of role %s (%d MB each)", vacant, r.Name, r.MemoryMB))
		}
		for _, s := range r.slots {
			if s.worker != nil {
				c.stopWorker(s.worker)
			}
		}
	}
	g.notice = fmt.Sprintf("only %d of the gang's %d workers were placed within %v, with no room for %s; they are given back, and try %d follows in %v",
		placed, total, c.config.Job.GangDeadline, strings.Join(missing, " and "), g.giveBacks+1, pause.Round(100*time.Millisecond))
	c.do(Note{g.notice})
	if g.giveBacks%3 == 0 {
		c.notef("the gang may never fit; make it smaller with `bobbin scale %s ROLE=N`, or submit it with less memory or without a gang; --start-timeout limits the wait", c.config.AppID)
	}
}
