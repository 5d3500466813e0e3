package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// These run `echo hello` in two containers of 512 MiB, and wait for the application's end.
var (
	bobbinEcho = &contender{name: "Bobbin, echo", echo: func(l *lab) []string {
		return []string{l.bobbin, "run", "--name", l.tag, "--file", l.echoFile()}
	}}
	distributedShell = &contender{name: "DistributedShell", echo: func(l *lab) []string {
		return l.peers.command(filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java"), "-cp", l.peers.classPath+":"+l.peers.shellJar,
			"org.apache.hadoop.yarn.applications.distributedshell.Client", "-jar", l.peers.shellJar, "-appname", l.tag,
			"-master_memory", "512", "-container_memory", "512", "-num_containers", "2", "-shell_command", "echo hello")
	}}
	skein = &contender{name: "Skein", echo: func(l *lab) []string {
		return l.peers.command(filepath.Join(l.peers.skein, "bin", "python"), l.peers.skeinJob, l.tag)
	}}
)

// peers is what DistributedShell and Skein would find on a machine with Hadoop installed.
type peers struct {
	// dir has the site files and a yarn command.
	dir, classPath            string
	shellJar, skein, skeinJob string
}

func (p peers) command(arguments ...string) []string {
	return append([]string{"env", "HADOOP_CONF_DIR=" + p.dir, "PATH=" + p.dir + ":" + os.Getenv("PATH")}, arguments...)
}

func (l *lab) echoFile() string { return filepath.Join(l.scratch, "echo.yaml") }

// warmUpEchoes runs each once, which leaves Bobbin its cache and Skein its certificate.
func (l *lab) warmUpEchoes(ctx context.Context, contenders []*contender) error {
	job := fmt.Appendf(nil, "staging_dir: %s\nroles:\n  echo: {count: 2, command: [echo, hello]}\n", &l.warm.staging)
	if err := cmp.Or(os.WriteFile(l.echoFile(), job, 0o644), l.installPeers(ctx, contenders)); err != nil {
		return err
	}
	for _, c := range contenders {
		if c.echo != nil {
			log.Print("warming up ", c.name)
			if _, err := l.runOnce(ctx, c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

func (l *lab) installPeers(ctx context.Context, contenders []*contender) (err error) {
	ask := func(command ...string) string {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stderr = os.Stderr
		output, failed := cmd.Output()
		if failed != nil {
			err = cmp.Or(err, fmt.Errorf("%v: %w", cmd, failed))
		}
		return strings.TrimSpace(string(output))
	}
	setting := func(name string) string {
		return ask("bash", "-c", `source "$0" && echo "${!1}"`, filepath.Join(l.cluster, "cluster.settings"), name)
	}
	p, release := &l.peers, setting("version")
	p.dir = filepath.Join(l.scratch, "peers")
	p.classPath = p.dir + ":" + filepath.Join(setting("cache"), "hadoop-"+release, "lib", "*")
	if slices.Contains(contenders, distributedShell) {
		p.shellJar = ask("deploy/tool", "distributedshell", release)
	}
	if slices.Contains(contenders, skein) {
		p.skein = ask("deploy/tool", "skein")
	}
	if err != nil {
		return err
	}
	if p.skeinJob, err = filepath.Abs("bench/jobs/skein_echo.py"); err != nil {
		return err
	}
	if err := os.CopyFS(p.dir, os.DirFS(filepath.Join(l.cluster, "conf"))); err != nil {
		return err
	}
	yarnSite := filepath.Join(p.dir, "yarn-site.xml")
	withClassPath := strings.Replace(contentOf(yarnSite), "</configuration>",
		"<property><name>yarn.application.classpath</name><value>"+p.classPath+"</value></property></configuration>", 1)
	return cmp.Or(os.WriteFile(yarnSite, []byte(withClassPath), 0o644),
		os.WriteFile(filepath.Join(p.dir, "yarn"), []byte("#!/bin/sh\necho '"+p.classPath+"'\n"), 0o755))
}

// checkEchoes reads in the nodes' own logs that two containers, the ApplicationMaster's aside, said hello.
func (l *lab) checkEchoes(ctx context.Context) error {
	folders, echoes := l.lastLogs(ctx), 0
	for _, folder := range folders {
		logs, _ := filepath.Glob(filepath.Join(folder, "*"))
		saysHello := func(log string) bool { return contentOf(log) == "hello\n" }
		if !strings.HasSuffix(folder, "_000001") && slices.ContainsFunc(logs, saysHello) {
			echoes++
		}
	}
	if echoes != 2 {
		return fmt.Errorf("%d containers said hello, not 2; their logs are in %q", echoes, folders)
	}
	return nil
}
