package site

import (
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/outage"
	"github.com/bobbin/bobbin/login"
)

// Forever is the wait that a site asks for with -1.
const Forever = outage.Forever

const rmPrefix = "yarn.resourcemanager."

// YARN is what a client or an ApplicationMaster needs to know of a site.
type YARN struct {
	// ClientAddresses and SchedulerAddresses have a host:port for each ResourceManager, in the order to try them.
	ClientAddresses, SchedulerAddresses []string
	// Protection lists the accepted levels, of "authentication", "integrity" and "privacy".
	Protection []string
	Kerberos   bool
	// Server says how a login knows the ResourceManager. Renewer is its principal, for the tokens that it is to renew.
	Server  login.Server
	Renewer string
	// MaxWait and NodeMaxWait are how long to keep trying a ResourceManager and a NodeManager.
	MaxWait, NodeMaxWait time.Duration
	// Retries is the longest that Hadoop's client would keep trying a ResourceManager, by all of the site's settings.
	Retries outage.Limits
	// AMExpiry is the silence after which an ApplicationMaster counts as dead.
	AMExpiry time.Duration
	// DiagnosticsLimit is how many characters of an attempt's diagnostics are kept. It is the last that are.
	DiagnosticsLimit int
	// MaxAttempts applies to a submission that names no number. None can exceed GlobalMaxAttempts.
	MaxAttempts, GlobalMaxAttempts int
	// WebScheme is "http://" or "https://".
	WebScheme string
	// ProxyAddresses are the web proxies from which an application's pages accept requests.
	ProxyAddresses []string
	// HAWebAddresses has each ResourceManager's web address under HA, and is otherwise empty.
	HAWebAddresses []string
	// NodeWildcard is 0.0.0.0 or :: if NodeManagers are told to listen on every interface, and otherwise empty.
	NodeWildcard string
	// The topology settings say how hosts map to racks. TopologyBatch is the most hosts for one run of the script.
	TopologyClass, TopologyScript, TopologyTable string
	TopologyBatch                                int
}

// YARN reads and checks the site's YARN settings. It looks up no names.
func (c *Config) YARN() (YARN, error) {
	r := getter{config: c}
	ids := r.haIDs()
	y := YARN{
		ClientAddresses:    r.rpcAddresses("address", "8032", ids),
		SchedulerAddresses: r.rpcAddresses("scheduler.address", "8030", ids),
		Protection:         r.protection(),
		Kerberos:           r.kerberos(),
		Server:             r.server(rmPrefix + "principal"),
		MaxWait:            r.wait(rmPrefix + "connect.max-wait.ms"),
		NodeMaxWait:        r.wait("yarn.client.nodemanager-connect.max-wait-ms"),
		Retries:            r.managerLimits(len(ids) > 0),
		AMExpiry:           r.wait("yarn.am.liveness-monitor.expiry-interval-ms"),
		DiagnosticsLimit:   1024 * r.count("yarn.app.attempt.diagnostics.limit.kc", 64),
		MaxAttempts:        r.count(rmPrefix+"am.max-attempts", 0),
		WebScheme:          "http://",
		TopologyClass:      r.text("net.topology.node.switch.mapping.impl"),
		TopologyScript:     r.text("net.topology.script.file.name"),
		TopologyTable:      r.text("net.topology.table.file.name"),
		TopologyBatch:      r.count("net.topology.script.number.args", 0),
	}
	// Any other address is that of one node, and this file may be the gateway's.
	if ip := net.ParseIP(r.text("yarn.nodemanager.bind-host")); ip.IsUnspecified() {
		y.NodeWildcard = ip.String()
	}
	y.Renewer = r.renewer(y.Server.Principal, ids, y.ClientAddresses)
	y.GlobalMaxAttempts = r.count(rmPrefix+"am.global.max-attempts", y.MaxAttempts)

	webKey, webPort := "webapp.address", "8088"
	if r.choice("yarn.http.policy", "HTTP_ONLY", "HTTPS_ONLY", "HTTP_AND_HTTPS") == "HTTPS_ONLY" {
		y.WebScheme, webKey, webPort = "https://", "webapp.https.address", "8090"
	}
	for _, id := range ids {
		if address := r.haAddress(webKey, webPort, id); address != "" {
			y.HAWebAddresses = append(y.HAWebAddresses, address)
		}
	}
	if proxy := r.text("yarn.web-proxy.address"); proxy != "" {
		y.ProxyAddresses = []string{proxy}
	} else if len(y.HAWebAddresses) == 0 {
		y.ProxyAddresses = []string{nameLocalHost(r.address(rmPrefix+webKey, webPort))}
	} else {
		for _, address := range y.HAWebAddresses {
			y.ProxyAddresses = append(y.ProxyAddresses, nameLocalHost(address))
		}
	}
	if r.err != nil {
		return YARN{}, r.err
	}
	return y, nil
}

// nameLocalHost puts this machine's name for a loopback or wildcard host, as
// Hadoop's WebAppUtils does. The proxy sends its requests from that name's address.
func nameLocalHost(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if ip := net.ParseIP(host); strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified() {
		if name, err := os.Hostname(); err == nil {
			return net.JoinHostPort(name, port)
		}
	}
	return address
}

// Address reads host:port, or a host that gets defaultPort.
func (c *Config) Address(key, defaultPort string) (string, error) {
	text, err := c.Trimmed(key)
	if err != nil {
		return "", err
	}
	address := text
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = strings.TrimSuffix(rest, "/")
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port, err = net.SplitHostPort(address + ":" + defaultPort)
	}
	if strings.Contains(text, "${") {
		return "", c.Errorf(key, "is %q, in which a variable is not defined", text)
	}
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || host == "" || strings.ContainsAny(host, " \t\n/,") {
		return "", c.Errorf(key, "is %q; it must be host:port", text)
	}
	return net.JoinHostPort(host, port), nil
}

func (r *getter) protection() []string {
	const key = "hadoop.rpc.protection"
	levels, err := r.config.List(key)
	r.note(err)
	if len(levels) == 0 {
		return []string{defaults[key]}
	}
	for i, level := range levels {
		levels[i] = r.among(key, level, []string{"authentication", "integrity", "privacy"})
	}
	return levels
}

func (r *getter) haIDs() []string {
	if !r.config.Bool(rmPrefix+"ha.enabled", false) {
		return nil
	}
	ids, err := r.config.List(rmPrefix + "ha.rm-ids")
	r.note(err)
	if len(ids) == 0 {
		r.note(r.config.Errorf(rmPrefix+"ha.enabled", "is true, but %sha.rm-ids names no ResourceManager", rmPrefix))
	}
	return ids
}

func (r *getter) rpcAddresses(name, defaultPort string, ids []string) []string {
	if len(ids) == 0 {
		return []string{r.address(rmPrefix+name, defaultPort)}
	}
	var addresses []string
	for _, id := range ids {
		address := r.haAddress(name, defaultPort, id)
		if address == "" {
			r.note(r.config.Errorf(rmPrefix+"ha.rm-ids", "names %[1]s, which has no address; set %[2]shostname.%[1]s or %[2]s%[3]s.%[1]s", id, rmPrefix, name))
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// haAddress returns "" if the site gives none. Keys without an id do not count under HA.
func (r *getter) haAddress(name, defaultPort, id string) string {
	for _, key := range []string{rmPrefix + name + "." + id, rmPrefix + "hostname." + id} {
		if r.text(key) != "" {
			return r.address(key, defaultPort)
		}
	}
	return ""
}

// VmemChecked reports whether the site shows that YARN counts a container's virtual memory.
// Hadoop's default for the check is true, but in current releases `enforced` turns it off.
func (c *Config) VmemChecked() bool {
	return c.Bool("yarn.nodemanager.vmem-check-enabled", !c.Bool("yarn.nodemanager.resource.memory.enforced", true))
}

// VmemRatio is how much virtual memory a container may have for each byte of its size.
// No NodeManager runs with a bad ratio, so that gives Hadoop's default.
func (c *Config) VmemRatio() float64 {
	text, _ := c.Trimmed("yarn.nodemanager.vmem-pmem-ratio")
	if ratio, ok := ParseDouble(text); ok && ratio >= 1 {
		return ratio
	}
	return 2.1
}
