package launcher

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/bobbin/bobbin/internal/version"
)

// findAM returns the path of an ApplicationMaster's binary: in dir, or if that is
// empty, beside this program. thisMachine says that the nodes are like it.
func findAM(name, dir string, thisMachine bool) (string, error) {
	if dir == "" {
		self, err := os.Executable()
		if err == nil {
			self, err = filepath.EvalSymlinks(self)
		}
		if err != nil {
			return "", fmt.Errorf("find this program's own folder: %w; set spark.bobbin.amDir", err)
		}
		dir = filepath.Dir(self)
	}
	path := filepath.Join(dir, name)
	info, err := buildinfo.ReadFile(path)
	if err == nil {
		err = checkAM(info, name, version.Current(), thisMachine)
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be the ApplicationMaster: %w; put Bobbin's %s there, or set spark.bobbin.amDir", path, err, name)
	}
	return path, nil
}

func checkAM(info *debug.BuildInfo, name, ours string, thisMachine bool) error {
	if info.Path != version.Module+"/cmd/"+name {
		return fmt.Errorf("it is the program %s", info.Path)
	}
	if theirs := version.Of(info); theirs != ours && theirs != version.Unreleased && ours != version.Unreleased {
		return fmt.Errorf("it is version %s, and the submitter is %s", theirs, ours)
	}
	for _, setting := range info.Settings {
		if setting.Key == "GOOS" && setting.Value != "linux" && (!thisMachine || setting.Value != runtime.GOOS) {
			return fmt.Errorf("it was built for %s, and YARN's nodes run Linux", setting.Value)
		}
	}
	return nil
}
