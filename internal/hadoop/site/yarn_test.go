package site

import (
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/outage"
)

func TestYARNDefaults(t *testing.T) {
	host, err := os.Hostname()
	must(t, err)
	got, err := configOf(t).YARN()
	want := YARN{
		ClientAddresses: []string{"0.0.0.0:8032"}, SchedulerAddresses: []string{"0.0.0.0:8030"},
		Protection: []string{"authentication"},
		MaxWait:    15 * time.Minute, NodeMaxWait: 3 * time.Minute, AMExpiry: 15 * time.Minute, DiagnosticsLimit: 65536,
		Retries:     outage.Limits{1210 * time.Second, 29420 * time.Second, Forever},
		MaxAttempts: 2, GlobalMaxAttempts: 2,
		WebScheme: "http://", ProxyAddresses: []string{host + ":8088"},
		TopologyClass: "org.apache.hadoop.net.ScriptBasedMapping", TopologyBatch: 100,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestYARNWithHA(t *testing.T) {
	c := configOf(t,
		rmPrefix+"ha.enabled", "true", rmPrefix+"ha.rm-ids", "z, a", rmPrefix+"address", "ignored:1",
		rmPrefix+"hostname.z", "rm-z", rmPrefix+"hostname.a", "rm-a",
		rmPrefix+"address.a", " [2001:db8::1]:1 ", rmPrefix+"scheduler.address.a", "scheduler", rmPrefix+"webapp.https.address.z", "web:2",
		rmPrefix+"connect.max-wait.ms", "-1", rmPrefix+"am.max-attempts", "3", rmPrefix+"am.global.max-attempts", "9",
		"yarn.client.nodemanager-connect.max-wait-ms", "1500", "yarn.am.liveness-monitor.expiry-interval-ms", "60000",
		"yarn.http.policy", "HTTPS_ONLY", "hadoop.security.authentication", "Kerberos", "hadoop.rpc.protection", "PRIVACY, integrity",
		"topology.script.file.name", "/racks.sh", "topology.script.number.args", "5",
		"topology.node.switch.mapping.impl", "Table", "net.topology.table.file.name", "/racks")
	got, err := c.YARN()
	want := YARN{
		ClientAddresses: []string{"rm-z:8032", "[2001:db8::1]:1"}, SchedulerAddresses: []string{"rm-z:8030", "scheduler:8030"},
		Protection: []string{"privacy", "integrity"}, Kerberos: true,
		MaxWait: Forever, NodeMaxWait: 1500 * time.Millisecond, AMExpiry: time.Minute, DiagnosticsLimit: 65536,
		Retries:     outage.Within(Forever),
		MaxAttempts: 3, GlobalMaxAttempts: 9,
		WebScheme: "https://", ProxyAddresses: []string{"web:2", "rm-a:8090"}, HAWebAddresses: []string{"web:2", "rm-a:8090"},
		TopologyClass: "Table", TopologyScript: "/racks.sh", TopologyTable: "/racks", TopologyBatch: 5,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	c.Set("yarn.web-proxy.address", "proxy:3")
	if got, err := c.YARN(); err != nil || !slices.Equal(got.ProxyAddresses, []string{"proxy:3"}) {
		t.Errorf("with a proxy of its own: %v, %v", got.ProxyAddresses, err)
	}
}

func TestBadYARNSettings(t *testing.T) {
	for want, settings := range map[string][]string{
		`:2: yarn.resourcemanager.address is "rm:port"; it must be host:port`: {rmPrefix + "address", "rm:port"},
		`is "${rm}:8032", in which a variable is not defined`:                 {rmPrefix + "hostname", "${rm}"},
		"ha.rm-ids names no ResourceManager":                                  {rmPrefix + "ha.enabled", "true"},
		"set yarn.resourcemanager.hostname.a or":                              {rmPrefix + "ha.enabled", "true", rmPrefix + "ha.rm-ids", "a"},
		`hadoop.rpc.protection has "auth"`:                                    {"hadoop.rpc.protection", "auth"},
		`hadoop.security.authentication has "ldap"`:                           {"hadoop.security.authentication", "ldap"},
		"am.max-attempts must be 1 or more":                                   {rmPrefix + "am.max-attempts", "0"},
		`max-wait.ms is "5s", which is not a whole number`:                    {rmPrefix + "connect.max-wait.ms", "5s"},
		"max-wait.ms must be a number of milliseconds":                        {rmPrefix + "connect.max-wait.ms", "-5"},
	} {
		_, err := configOf(t, settings...).YARN()
		wantLine(t, err, want)
	}
}

func TestOnlyAWildcardBindHostHoldsForEveryNode(t *testing.T) {
	for value, want := range map[string]string{"": "", "0.0.0.0": "0.0.0.0", "::": "::", "10.0.0.7": "", "gateway": ""} {
		config, _ := Load()
		config.Set("yarn.nodemanager.bind-host", value)
		if got, err := config.YARN(); err != nil || got.NodeWildcard != want {
			t.Errorf("%q: got %q, %v", value, got.NodeWildcard, err)
		}
	}
}
