package plan

import (
	"archive/zip"
	"bytes"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/container"
	"github.com/bobbin/bobbin/internal/store/localized"
	"github.com/bobbin/bobbin/internal/text/properties"
)

// loggingFiles are shipped from the first folder of the submitter's class path that has them.
var loggingFiles = []string{
	"log4j2.yaml", "log4j2.yml", "log4j2.json", "log4j2.jsn", "log4j2.xml", "log4j2.properties", "metrics.properties",
}

// confArchive packs the settings and site files that every container gets.
func confArchive(spec conf.Spec, args container.AMArgs, cache container.DistCache, cacheDir url.URL) ([]byte, error) {
	// The time stays out of the Spec's settings, which tell whether two submits are of one job.
	settings := spec.Reader().Settings
	settings.SetDefault("spark.app.submitTime", strconv.FormatInt(time.Now().UnixMilli(), 10))
	if shipsKeytab(spec) {
		delete(settings, "spark.yarn.keytab")
		settings[conf.KeyKeytab] = container.KeytabLink
	}
	entries := map[string][]byte{
		container.SettingsEntry:   properties.Format(settings),
		container.DistCacheEntry:  properties.Format(cache.Settings()),
		container.MergedSiteEntry: spec.Site.Hadoop.XML(),
		container.AMArgsEntry:     args.File(),
		container.ManifestEntry:   localized.NewManifest(cache.Files).ForUser(cacheDir).Bytes(),
	}
	// The first file of a name wins. The keytab, and a file that this user cannot read, are not for every container.
	addFiles := func(into string, files ...string) {
		for _, file := range files {
			entry := path.Join(into, filepath.Base(file))
			if _, taken := entries[entry]; taken || conf.SameFile(file, spec.Site.Identity.Keytab) {
				continue
			}
			if data, err := os.ReadFile(file); err == nil {
				entries[entry] = data
			}
		}
	}
	for _, name := range loggingFiles {
		addFiles("", spec.Resource(name))
	}
	if !spec.Release.AtLeast(3, 3) {
		addFiles("", spec.Resource("log4j.properties"))
	}
	addFiles(container.HadoopConfEntry, conf.FilesIn(spec.Env.ConfDir(), func(name string) bool { return strings.HasSuffix(name, ".xml") })...)
	for _, dir := range spec.Site.Dirs {
		addFiles(container.HadoopConfEntry, conf.FilesIn(dir, func(string) bool { return true })...)
	}

	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry, err := archive.Create(name)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(entries[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}
