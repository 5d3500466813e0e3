package cds

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bobbin/bobbin/bridge"
	"github.com/bobbin/bobbin/internal/spark/container"
	"github.com/bobbin/bobbin/internal/store/usercache"
)

// LocalBridge returns a file on this machine that holds this program's bridge:
// the one beside bobbin if that is the same, or else one in the user's cache.
func LocalBridge(bobbin string) (string, error) {
	jar := bridge.Jar()
	holdsJar := func(path string) bool {
		data, err := os.ReadFile(path)
		return err == nil && bytes.Equal(data, jar)
	}
	beside := filepath.Join(filepath.Dir(bobbin), container.BridgeJarName)
	if holdsJar(beside) {
		return beside, nil
	}
	cached, err := usercache.Path("bridge-" + bridgeHash() + ".jar")
	if err == nil && !holdsJar(cached) {
		err = usercache.Write(cached, jar)
	}
	if err != nil {
		return "", fmt.Errorf("save the bridge: %w; set XDG_CACHE_HOME to a folder of yours, or install %s", err, beside)
	}
	return cached, nil
}

func bridgeHash() string { return fmt.Sprintf("%.8x", sha256.Sum256(bridge.Jar())) }
