package filesystem

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"github.com/bobbin/bobbin/internal/site"
)

const defaultNameNodePort = "8020"

// nameNodes returns the addresses behind root's host, which is a nameservice or a NameNode.
func nameNodes(config *site.Config, root url.URL) ([]string, error) {
	service := root.Hostname()
	idsKey, addressKey := "dfs.ha.namenodes."+service, "dfs.namenode.rpc-address."+service
	ids, err := config.List(idsKey)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, id := range ids {
		key := addressKey + "." + id
		if text, err := config.Trimmed(key); err == nil && text == "" {
			return nil, config.Errorf(idsKey, "names %s, which has no address; set %s", id, key)
		}
		address, err := config.Address(key, defaultNameNodePort)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	if len(addresses) > 0 {
		return addresses, nil
	}
	if text, err := config.Trimmed(addressKey); root.Port() == "" && (err != nil || text != "") {
		address, err := config.Address(addressKey, defaultNameNodePort)
		return []string{address}, err
	}
	return []string{net.JoinHostPort(service, cmp.Or(root.Port(), defaultNameNodePort))}, nil
}

func newHDFS(config *site.Config, options Options, host string, addresses []string) (*hdfsFS, error) {
	client, err := clientOptions(config, options.User)
	if err != nil {
		return nil, err
	}
	homes, homesErr := config.Trimmed("dfs.user.home.dir.prefix")
	replication, replicationErr := config.Int("dfs.replication", 0)
	blockSize, blockSizeErr := blockSize(config)
	if err := cmp.Or(homesErr, replicationErr, blockSizeErr); err != nil {
		return nil, err
	}
	owner, _, _ := strings.Cut(client.User, "@") // the NameNode drops a realm
	return &hdfsFS{
		host:        host,
		owner:       owner,
		home:        path.Join("/", homes, owner),
		replication: replication,
		blockSize:   blockSize,
		pool:        newPool(addresses, client, options.MaxWait),
	}, nil
}

func clientOptions(config *site.Config, user string) (hdfs.ClientOptions, error) {
	const authKey, protectionKey = "hadoop.security.authentication", "dfs.data.transfer.protection"
	auth, authErr := config.Trimmed(authKey)
	levels, err := config.List(protectionKey)
	if err := cmp.Or(authErr, err); err != nil {
		return hdfs.ClientOptions{}, err
	}
	if strings.EqualFold(auth, "kerberos") {
		return hdfs.ClientOptions{}, config.Errorf(authKey, "is kerberos, which is not supported for HDFS; use Spark's own spark-submit")
	}
	if user == "" {
		if user, err = CurrentUser(); err != nil {
			return hdfs.ClientOptions{}, err
		}
	}
	options := hdfs.ClientOptions{
		User:                               user,
		UseDatanodeHostname:                config.Bool("dfs.client.use.datanode.hostname", false),
		DatanodeRecovery:                   true,
		SkipSaslForPrivilegedDatanodePorts: true,
	}
	// The library takes one level, so it gets the strongest. That is also the last in the alphabet.
	known := []string{hdfs.DataTransferProtectionAuthentication, hdfs.DataTransferProtectionIntegrity, hdfs.DataTransferProtectionPrivacy}
	for _, level := range levels {
		if !slices.Contains(known, strings.ToLower(level)) {
			return hdfs.ClientOptions{}, config.Errorf(protectionKey, "has %q; the choices are %s", level, strings.Join(known, ", "))
		}
		options.DataTransferProtection = max(options.DataTransferProtection, strings.ToLower(level))
	}
	if config.Bool("dfs.encrypt.data.transfer", false) {
		options.DataTransferProtection = hdfs.DataTransferProtectionPrivacy
		options.SkipSaslForPrivilegedDatanodePorts = false
	}
	return options, nil
}

func blockSize(config *site.Config) (int64, error) {
	const key = "dfs.blocksize"
	text, err := config.Trimmed(key)
	if err != nil {
		return 0, err
	}
	size, err := parseSize(text)
	if err != nil {
		return 0, config.Errorf(key, "is %q; it must be a size such as 128m", text)
	}
	return size, nil
}

// parseSize reads a positive number of bytes, which may end in k, m, g or t.
func parseSize(text string) (int64, error) {
	digits, shift := strings.ToLower(text), 0
	for i, unit := range []string{"k", "m", "g", "t"} {
		if before, ok := strings.CutSuffix(digits, unit); ok {
			digits, shift = before, 10*(i+1)
			break
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64-shift)
	if err != nil || n <= 0 {
		return 0, errors.New("not a size")
	}
	return n << shift, nil
}
