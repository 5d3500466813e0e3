package plan

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/ivy"
	"github.com/bobbin/bobbin/internal/store/usercache"
)

// ivySettingsLink is where a cluster-mode driver finds spark.jars.ivySettings, which ADD JAR needs.
const ivySettingsLink = "__ivy_settings__.xml"

// findPackages resolves --packages. In client mode spark-submit has done that.
func (f *finder) findPackages() error {
	if f.spec.ClientMode || f.resolved {
		return nil
	}
	f.resolved = true
	settingsFile, err := f.findIvySettings()
	packages := strings.Join(f.List("spark.jars.packages"), ",")
	if err != nil || packages == "" {
		return err
	}
	memoDir, _ := usercache.Path("packages") // without one, Ivy runs each time
	jars, err := ivy.Resolve(f.ctx, ivy.Request{
		Packages: packages, Excludes: strings.Join(f.List("spark.jars.excludes"), ","),
		Repositories: strings.Join(f.List("spark.jars.repositories"), ","),
		Dir:          f.Text("spark.jars.ivy"), SettingsFile: settingsFile,
		Java: f.Env.Java(), Options: conf.SplitWords(f.Env["SPARK_SUBMIT_OPTS"]), Env: f.Env.Pairs(),
		ClassPath: slices.Concat(f.spec.Release.Jars, conf.SplitList(f.Env[conf.EnvDistClassPath], ":")),
	}, memoDir)
	if err != nil {
		if f.ctx.Err() != nil {
			return f.ctx.Err()
		}
		return fmt.Errorf("--packages: %s", conf.HidePasswords(err.Error()))
	}
	for _, jar := range jars {
		f.packages = append(f.packages, conf.Location{URL: url.URL{Scheme: "file", Path: jar}})
	}
	return nil
}

// findIvySettings ships the file, if one is named, and returns its path here.
func (f *finder) findIvySettings() (string, error) {
	const key = "spark.jars.ivySettings"
	if f.Text(key) == "" {
		return "", nil
	}
	at := conf.ParseLocation(f.Text(key))
	if at.URL.Scheme != "file" {
		return "", fmt.Errorf("%s is %v, but must be a file on this machine", key, at)
	}
	if err := f.mustBeFile(key, at); err != nil {
		return "", err
	}
	f.Settings[key] = ivySettingsLink
	return at.URL.Path, f.ship(shippedFile{source: at, link: ivySettingsLink})
}
