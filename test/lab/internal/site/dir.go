package site

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Dir is the absolute path of one lab's state directory.
type Dir string

// Path joins names to the directory.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Home is the admin's home directory.
func (d Dir) Home() string { return d.Path("home") }

// Kubeconfig is the admin's kubeconfig.
func (d Dir) Kubeconfig() string { return d.Path("home", ".kube", "config") }

// NodeRoot is where a node's root file system is mounted, in the lab's mount namespace only.
func (d Dir) NodeRoot(node string) string { return d.Path("nodes", node, "root") }

// NodePIDFile holds the ID of a running node's systemd, as seen from outside the lab.
func (d Dir) NodePIDFile(node string) string { return d.Path("nodes", node, "pid") }

// BootsFile holds a line for each boot of a node.
func (d Dir) BootsFile(node string) string { return d.Path("nodes", node, "boots") }

// ProxyLogFile holds a ProxyRequest a line.
func (d Dir) ProxyLogFile() string { return d.Path("logs", "proxy.jsonl") }

// InfoFile holds the Info of a lab that is up.
func (d Dir) InfoFile() string { return d.Path("lab.json") }

// InfoVersion is the format of Info.
const InfoVersion = 1

// Info is what a running lab tells its clients.
type Info struct {
	Version int
	PID     int // of the supervisor, whose namespaces are the lab's
	Images  Images
}

// Info reads the description of the running lab.
func (d Dir) Info() (Info, error) {
	var info Info
	data, err := os.ReadFile(d.InfoFile())
	if err != nil {
		return info, fmt.Errorf("no lab is up in %s; start one with `lab up`: %w", d, err)
	}
	if err := json.Unmarshal(data, &info); err != nil || info.Version != InfoVersion {
		return info, fmt.Errorf("%s is not of this version of the lab; run `lab down`, then `lab up`", d.InfoFile())
	}
	return info, nil
}

// Proc is a path under the supervisor's directory in /proc.
func (i Info) Proc(name string) string { return filepath.Join("/proc", strconv.Itoa(i.PID), name) }

// SystemPath is the PATH of root on a node, and the tail of the admin's.
const SystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// AdminEnv is this process's environment, made the admin's. binary is the lab command.
func (d Dir) AdminEnv(binary string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasSuffix(name, "_PROXY") || strings.HasPrefix(name, "XDG_") ||
			slices.Contains([]string{"HOME", "KUBECONFIG", "PATH", "SSH_AUTH_SOCK", "LAB_DIR"}, name)
	})
	path := strings.Join([]string{filepath.Dir(binary), d.Path("bin"), SystemPath, os.Getenv("PATH")}, ":")
	return append(env, "HOME="+d.Home(), "KUBECONFIG="+d.Kubeconfig(), "PATH="+path, "LAB_DIR="+string(d))
}

// ProxyRequest is one request that reached the proxy.
type ProxyRequest struct {
	Time   time.Time
	Client string // the node's name, or an address
	Method string // CONNECT for the registry, GET for the repositories
	Target string // host:port for CONNECT, else the URL
	Denied bool   // the login was wrong, or missing, as in dnf's first try at each URL
}

// Order asks the supervisor for one action; it is posted to ControlAddress, at the action's name.
type Order struct {
	Node, Text string
	On         bool
	Number     int
	Revision   Revision
}

// Revision is a change to a config.
type Revision struct {
	// Files are contents by path, and Units the text of enabled units by name. Each is added or replaced.
	Files, Units map[string]string
	// OSImage is empty to keep the one that there is.
	OSImage string
}

// ReadyLine is what `lab serve` prints once the scenario holds.
const ReadyLine = "ready\n"
