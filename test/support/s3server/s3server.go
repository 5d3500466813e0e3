// Package s3server serves a local folder as an S3 store on loopback, to those who sign with its one pair of keys.
package s3server

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// The keys, which open nothing else.
const (
	AccessKey = "local-test-identity"
	SecretKey = "local-test-passphrase"
)

// Server is rclone's, which calls no other host.
type Server struct {
	// URL is its endpoint.
	URL string
	// Env gives Spark the connector, and keeps that from asking a cloud's metadata service for anything.
	Env []string

	process *exec.Cmd
}

var started = regexp.MustCompile(`server on \[(http://127\.0\.0\.1:\d+)`)

// Start serves each folder in dir as a bucket. checkout is the root of the source tree.
func Start(checkout, dir string) (*Server, error) {
	var paths []string
	for _, name := range []string{"rclone", "s3a"} {
		tool := exec.Command(filepath.Join(checkout, "deploy", "tool"), name)
		tool.Stderr = os.Stderr
		path, err := tool.Output()
		if err != nil {
			return nil, fmt.Errorf("deploy/tool %s: %w", name, err)
		}
		paths = append(paths, strings.TrimSpace(string(path)))
	}
	s := &Server{
		Env: []string{"SPARK_DIST_CLASSPATH=" + paths[1] + "/*", "AWS_EC2_METADATA_DISABLED=true"},
		process: exec.Command(paths[0], "serve", "s3", "--config", os.DevNull, "--addr", "127.0.0.1:0",
			"--auth-key", AccessKey+","+SecretKey, "--dir-cache-time", "0", dir),
	}
	s.process.Env = []string{"HOME=" + dir}
	log, err := s.process.StderrPipe()
	if err == nil {
		err = s.process.Start()
	}
	if err != nil {
		return nil, err
	}
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if m := started.FindStringSubmatch(lines.Text()); m != nil {
			s.URL = m[1]
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return s, nil
		}
	}
	s.Stop()
	return nil, fmt.Errorf("rclone has not started: %q", said)
}

// Stop returns once the server has gone.
func (s *Server) Stop() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// Settings are Spark's for a store at endpoint, as KEY=VALUE. They leave the connector no other source of credentials, and no other host.
func Settings(endpoint string) []string {
	const prefix = "spark.hadoop.fs.s3a."
	return []string{
		prefix + "aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
		prefix + "endpoint=" + endpoint, prefix + "endpoint.region=us-east-1", prefix + "path.style.access=true",
		prefix + "access.key=" + AccessKey, prefix + "secret.key=" + SecretKey,
		"spark.yarn.appMasterEnv.AWS_EC2_METADATA_DISABLED=true", "spark.executorEnv.AWS_EC2_METADATA_DISABLED=true",
	}
}
