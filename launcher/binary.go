package launcher

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/bobbin/bobbin/internal/version"
)

// findAM returns the path of an ApplicationMaster's binary: in dir, or if that is
// empty, beside this program or the bobbin on PATH. thisMachine says that the nodes are like it.
func findAM(name, dir string, thisMachine bool) (string, error) {
	path := filepath.Join(dir, name)
	if dir == "" {
		self, _ := os.Executable() // if it is not known, the error below names the setting
		path = beside(self, name)
		if _, err := os.Stat(path); err != nil {
			if bobbin, err := exec.LookPath("bobbin"); err == nil {
				path = beside(bobbin, name)
			}
		}
	}
	info, err := buildinfo.ReadFile(path)
	if err == nil {
		err = checkAM(info, name, version.Current(), thisMachine)
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be the ApplicationMaster: %w; put Bobbin's %s there, or set spark.bobbin.amDir", path, err, name)
	}
	return path, nil
}

func beside(program, name string) string {
	if resolved, err := filepath.EvalSymlinks(program); err == nil {
		program = resolved
	}
	return filepath.Join(filepath.Dir(program), name)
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
