package web

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/bobbin/bobbin/internal/hadoop/site"
)

// SchedulerSettings returns the ResourceManager's own settings, with the Capacity Scheduler's on top. It serves the
// latter only from a mutable store, and perhaps only to administrators. Its file can be read if it runs on this machine.
// The capacity-scheduler.xml of any other machine proves nothing, since no daemon reads it.
func (c Client) SchedulerSettings(ctx context.Context) (*site.Config, error) {
	var general struct {
		Properties []struct{ Key, Value string }
	}
	if err := c.getJSON(ctx, c.managers[0], "/conf", url.Values{}, &general); err != nil {
		return nil, err
	}
	settings := site.Defaults()
	for _, p := range general.Properties {
		settings.Set(p.Key, p.Value)
	}
	store, _ := settings.Trimmed("yarn.scheduler.configuration.store.class")
	provider, _ := settings.Trimmed("yarn.resourcemanager.configuration.provider-class")
	if store != "file" {
		var stored struct {
			Property []struct{ Name, Value string }
		}
		err := c.askManager(ctx, "/scheduler-conf", &stored)
		for _, p := range stored.Property {
			settings.Set(p.Name, p.Value)
		}
		return settings, err
	}
	if len(c.managers) > 1 || provider != "org.apache.hadoop.yarn.LocalConfigurationProvider" {
		return nil, errFileElsewhere
	}
	file, err := c.schedulerFile(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range file.Keys() {
		value, err := file.Get(key)
		if err != nil {
			return nil, err
		}
		settings.Set(key, value)
	}
	return settings, nil
}

var errFileElsewhere = errors.New("the scheduler's settings are in a file that only the ResourceManager can read")

// schedulerFile reads the first capacity-scheduler.xml on the class path of a ResourceManager on this machine.
func (c Client) schedulerFile(ctx context.Context) (*site.Config, error) {
	var reply struct {
		Beans []struct{ Name, ClassPath string }
	}
	if err := c.getJSON(ctx, c.managers[0], "/jmx", url.Values{"qry": {"java.lang:type=Runtime"}}, &reply); err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	// A JVM's name is pid@host.
	if err != nil || len(reply.Beans) != 1 || !strings.HasSuffix(reply.Beans[0].Name, "@"+host) {
		return nil, errFileElsewhere
	}
	for _, entry := range filepath.SplitList(reply.Beans[0].ClassPath) {
		if strings.HasSuffix(entry, ".jar") {
			continue
		}
		if !filepath.IsAbs(entry) { // it starts at the daemon's working directory
			break
		}
		path := filepath.Join(entry, "capacity-scheduler.xml")
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			continue
		}
		return site.LoadFile(path)
	}
	return nil, errFileElsewhere
}
