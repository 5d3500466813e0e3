package agent

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/link/handoff"
	"github.com/bobbin/bobbin/internal/process/environ"
	"github.com/bobbin/bobbin/internal/roles/plan"
	"github.com/bobbin/bobbin/internal/roles/record"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/login"
)

// nameNodeWait outlasts a failover. YARN kills the container sooner, once it knows that the attempt is over.
const nameNodeWait = time.Minute

// RecordArgs are the last arguments of an agent whose rank is to be recorded when it is done.
func RecordArgs(stagingDir url.URL, user string, role int) []string {
	return []string{stagingDir.String(), user, strconv.Itoa(role)}
}

// recordRank does what the ApplicationMaster was lost too soon for.
func (a *agent) recordRank(env []string) error {
	stagingDir, errDir := url.Parse(a.recordArgs[0])
	role, errRole := strconv.Atoi(a.recordArgs[2])
	rank, errRank := strconv.Atoi(environ.Parse(env)["BOBBIN_RANK"])
	hadoop, errSite := site.LoadFile(plan.SiteLink)
	if err := errors.Join(errDir, errRole, errRank, errSite); err != nil {
		return err
	}
	who, err := hadoop.Login(login.Options{User: a.recordArgs[1], Tokens: slices.Collect(maps.Values(a.tokens.Tokens))})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), nameNodeWait)
	defer cancel()
	systems := filesystem.NewSet(hadoop, filesystem.Options{Login: who, MaxWait: nameNodeWait})
	defer func() { _ = systems.Close() }()
	ranks, err := record.In(ctx, systems, *stagingDir, 0)
	if err != nil {
		return err
	}
	if a.unheard.Load() > 0 {
		if err := ranks.AddUnheard(ctx); err != nil {
			return err
		}
	}
	return ranks.Add(ctx, handoff.Ranks{Done: map[int][]int{role: {rank}}})
}
