// Package hosts tests the built programs on a cluster whose nodes and gateway each have a name and a network
// namespace of their own. Its tests have the build tag "hosts", need root, and run under `make hosts`.
// The one that also has the tag "lce" runs under `make container-executor`.
package hosts
