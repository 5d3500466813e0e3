// Package credentials reads and writes Hadoop's token storage format: the file
// at $HADOOP_TOKEN_FILE_LOCATION, and the credentials of a launch context.
package credentials

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin/bobbin/yarn"
)

// EnvTokenFile is the variable that names a process's token file.
const EnvTokenFile = "HADOOP_TOKEN_FILE_LOCATION"

// The kinds of token by which an ApplicationMaster proves itself to YARN.
const (
	KindAM   = "YARN_AM_RM_TOKEN"
	KindNode = "NMToken"
)

// The kinds of delegation token, by which a process without Kerberos acts as its user.
const (
	KindHDFS     = "HDFS_DELEGATION_TOKEN"
	KindRM       = "RM_DELEGATION_TOKEN"
	KindTimeline = "TIMELINE_DELEGATION_TOKEN"
)

// amSecrets are what the ResourceManager adds for an ApplicationMaster that is to serve HTTPS.
var amSecrets = []string{
	"yarn.application.am.keystore", "yarn.application.am.keystore.password",
	"yarn.application.am.truststore", "yarn.application.am.truststore.password",
}

// Set is a collection of tokens and secret keys, each by its alias.
type Set struct {
	Tokens  map[string]yarn.Token
	Secrets map[string][]byte
}

// String describes the set without giving anything in it away.
func (s Set) String() string {
	return fmt.Sprintf("%d tokens and %d secrets", len(s.Tokens), len(s.Secrets))
}

// AMToken returns the token for the ResourceManager's scheduler. It goes by
// kind, because the ResourceManager leaves the alias and the service empty.
func (s Set) AMToken() (yarn.Token, bool) {
	for _, alias := range slices.Sorted(maps.Keys(s.Tokens)) {
		if token := s.Tokens[alias]; token.Kind == KindAM {
			return token, true
		}
	}
	return yarn.Token{}, false
}

// ForContainers returns the set without what would let its holder act as the
// ApplicationMaster. The result has maps of its own, which are never nil.
func (s Set) ForContainers() Set {
	kept := newSet()
	for alias, token := range s.Tokens {
		if token.Kind != KindAM && token.Kind != KindNode {
			kept.Tokens[alias] = token
		}
	}
	for alias, secret := range s.Secrets {
		if !slices.Contains(amSecrets, alias) {
			kept.Secrets[alias] = secret
		}
	}
	return kept
}

func newSet() Set {
	return Set{Tokens: map[string]yarn.Token{}, Secrets: map[string][]byte{}}
}
