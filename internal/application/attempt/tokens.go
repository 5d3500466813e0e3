package attempt

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/link/control"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/login"
)

// refreshWait bounds a later attempt's login and its request for new tokens.
const refreshWait = 30 * time.Second

// SharedCredentials returns what a driver or worker may have: the latest tokens,
// without what would let it act as the ApplicationMaster.
func (a *Attempt) SharedCredentials() credentials.Set {
	a.tokensMu.Lock()
	defer a.tokensMu.Unlock()
	shared := a.tokens.ForContainers()
	delete(shared.Secrets, control.SecretAlias)
	delete(shared.Tokens, application.ClientTokenAlias)
	return shared
}

// logIn has the attempt live on its container's tokens, unless it has been given a Login.
func (a *Attempt) logIn(ctx context.Context) {
	if a.Login == nil {
		// It cannot fail: there is no file to read, and no name to work out.
		a.Login, _ = login.New(login.Options{Secure: a.job.YARN.Kerberos, User: a.job.User, Tokens: slices.Collect(maps.Values(a.tokens.Tokens))})
	}
	a.clientLogin = a.Login
	if a.job.YARN.Kerberos && a.job.Identity.Keytab != "" && a.ID.Number > 1 {
		if err := a.refresh(ctx); err != nil {
			a.Log.Warn("the keytab gives no new tokens, so those of the submission must do", zap.Error(err))
		}
	}
}

// refresh replaces the submission's tokens, which may have run out since, by means of the keytab.
func (a *Attempt) refresh(ctx context.Context) error {
	owner, err := a.job.Hadoop.Login(login.Options{Principal: a.job.Identity.Principal, Keytab: a.job.Identity.Keytab})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	fileSystems := filesystem.NewSet(a.job.Hadoop, filesystem.Options{Login: owner, MaxWait: refreshWait})
	defer func() { _ = fileSystems.Close() }()
	tokens, err := fileSystems.Tokens(ctx, a.job.YARN.Renewer, a.job.StagingDir, url.URL{})
	if err != nil {
		return err
	}
	fresh := credentials.Set{}.ForContainers()
	for _, token := range tokens {
		fresh.Tokens[token.Service] = token
	}
	a.takeUp(fresh)
	a.clientLogin = owner
	return nil
}

// onDriverCredentials takes up the tokens that a driver has renewed.
func (a *Attempt) onDriverCredentials(data []byte) {
	set, err := credentials.Parse(data)
	if err != nil {
		a.Log.Warn("the driver's credentials cannot be read", zap.Error(err))
		return
	}
	a.takeUp(set.ForContainers())
}

func (a *Attempt) takeUp(fresh credentials.Set) {
	a.tokensMu.Lock()
	defer a.tokensMu.Unlock()
	maps.Copy(a.tokens.Tokens, fresh.Tokens)
	a.Login.SetTokens(slices.Collect(maps.Values(fresh.Tokens)))
}
