package submit

import (
	"cmp"
	"debug/buildinfo"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/process/version"
)

// archVariable names the processor of the cluster's nodes, which YARN does not tell.
const archVariable = "BOBBIN_NODE_ARCH"

// archNames has Go's names, and those of uname -m.
var archNames = map[string]string{
	"amd64": "amd64", "x86_64": "amd64", "arm64": "arm64", "aarch64": "arm64", "ppc64le": "ppc64le", "s390x": "s390x", "riscv64": "riscv64",
}

// platform is a kind of machine, in Go's words.
type platform struct {
	os, arch string
	// stated says that arch is the user's word, and no guess.
	stated bool
}

// folder is where a release keeps the platform's binaries, and where go install puts them when it cross-compiles.
func (p platform) folder() string { return p.os + "_" + p.arch }

// nodePlatform guesses, unless arch says, that a Linux submitter is like its cluster, and that other clusters are amd64.
func nodePlatform(submitter platform, arch string, thisMachine bool) (platform, error) {
	switch {
	case arch != "" && archNames[arch] == "":
		return platform{}, fmt.Errorf("%s is %q; set it to amd64 or arm64, or to what uname -m prints on a node", archVariable, arch)
	case thisMachine || arch == "" && submitter.os == "linux":
		return submitter, nil
	}
	return platform{"linux", cmp.Or(archNames[arch], "amd64"), arch != ""}, nil
}

// FindAM returns the path of an ApplicationMaster's binary for the nodes: in the site's AMDir, or else beside
// this program or the bobbin on PATH. A userDir on the local disk means that the nodes are like this machine.
func FindAM(site application.Site, name string, userDir url.URL) (string, error) {
	dir := site.AMDir
	nodes, err := nodePlatform(platform{os: runtime.GOOS, arch: runtime.GOARCH}, site.Env[archVariable], userDir.Scheme == "file")
	if err != nil {
		return "", err
	}
	if at, err := url.Parse(dir); err == nil && at.Scheme == "file" {
		dir = at.Path
	} else if err == nil && at.Scheme != "" && at.Opaque == "" {
		return "", fmt.Errorf("spark.bobbin.amDir is %s, which is not local; name a folder on this machine, from which the binaries are uploaded", dir)
	}
	dirs := []string{dir}
	if dir == "" {
		self, _ := os.Executable() // if it is not known, the error below names the setting
		dirs = []string{folderOf(self)}
		if bobbin, err := exec.LookPath("bobbin"); err == nil {
			dirs = append(dirs, folderOf(bobbin))
		}
	}
	path := firstAM(name, dirs, nodes)
	info, err := buildinfo.ReadFile(path)
	if err == nil {
		err = checkAM(info, name, version.Current(), nodes)
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be the ApplicationMaster: %w; put Bobbin's %s for %s/%s in %s, or set spark.bobbin.amDir",
			path, err, name, nodes.os, nodes.arch, filepath.Join(dirs[len(dirs)-1], nodes.folder()))
	}
	return filepath.Abs(path)
}

// FindAMs is FindAM for each kind of ApplicationMaster.
func FindAMs(site application.Site, userDir url.URL) (paths []string, err error) {
	for _, name := range []string{"am", "executor-launcher"} {
		path, err := FindAM(site, name, userDir)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// firstAM returns the last place that it tried, if none has the file.
func firstAM(name string, dirs []string, nodes platform) (path string) {
	for _, dir := range dirs {
		for _, path = range []string{filepath.Join(dir, nodes.folder(), name), filepath.Join(dir, name)} {
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return path
}

func folderOf(program string) string {
	if resolved, err := filepath.EvalSymlinks(program); err == nil {
		program = resolved
	}
	return filepath.Dir(program)
}

// checkAM trusts a binary's processor over a guess: someone may have built it for their cluster.
func checkAM(info *debug.BuildInfo, name, ours string, nodes platform) error {
	if info.Path != version.Module+"/cmd/"+name {
		return fmt.Errorf("it is the program %s", info.Path)
	}
	if theirs := version.Of(info); theirs != ours && theirs != version.Unreleased && ours != version.Unreleased {
		return fmt.Errorf("it is version %s, and the submitter is %s", theirs, ours)
	}
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "GOOS" && setting.Value != "linux" && setting.Value != nodes.os:
			return fmt.Errorf("it was built for %s, and YARN's nodes run Linux", setting.Value)
		case setting.Key == "GOARCH" && setting.Value != nodes.arch && nodes.stated:
			return fmt.Errorf("it was built for %s, and %s says %s", setting.Value, archVariable, nodes.arch)
		}
	}
	return nil
}
