package lab

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"rhel-upgrade/test/lab/internal/render"
	"rhel-upgrade/test/lab/internal/site"
)

// PowerOff cuts a node's link and kills all its processes; open connections fall silent.
// The node stays off until PowerOn.
func (l *Lab) PowerOff(node string) error { return l.do("power", site.Order{Node: node}) }

// PowerOn starts a node that is off. It does not wait for the boot to finish.
func (l *Lab) PowerOn(node string) error { return l.do("power", site.Order{Node: node, On: true}) }

// HoldBoot keeps a node down after its next shutdown, until it is called with false.
func (l *Lab) HoldBoot(node string, hold bool) error {
	return l.do("hold-boot", site.Order{Node: node, On: hold})
}

// CutSSH resets the admin's SSH connections to a node, open and new, until it is called with false.
func (l *Lab) CutSSH(node string, cut bool) error {
	return l.do("cut-ssh", site.Order{Node: node, On: cut})
}

// SetSlowStop says whether a node's shutdown leaves SSH a second to deliver an exit status. At first it does.
func (l *Lab) SetSlowStop(node string, slow bool) error {
	return l.do("slow-stop", site.Order{Node: node, On: slow})
}

// StopProxy closes the proxy's port and its open connections.
func (l *Lab) StopProxy() error { return l.do("proxy", site.Order{}) }

// StartProxy undoes StopProxy.
func (l *Lab) StartProxy() error { return l.do("proxy", site.Order{On: true}) }

// ThrottleProxy limits the downloads of all clients together; 0 lifts the limit.
func (l *Lab) ThrottleProxy(bytesPerSecond int) error {
	return l.do("throttle-proxy", site.Order{Number: bytesPerSecond})
}

// SetProxyPassword changes the password that the proxy accepts, and tells no client.
func (l *Lab) SetProxyPassword(password string) error {
	return l.do("proxy-password", site.Order{Text: password})
}

// RestartAPIServer kills the API server and returns when a new one is ready.
func (l *Lab) RestartAPIServer() error { return l.do("restart-api-server", site.Order{}) }

// Retarget makes a new config the pool's target and returns its name.
// It is of the same release and differs in /etc/lab/revision, so the daemon reboots for it.
func (l *Lab) Retarget(pool string) (string, error) {
	return l.Revise(pool, Revision{Files: map[string]string{render.RevisionFile: rand.Text() + "\n"}})
}

// Revise renders the pool's target with a change, makes that the target, and returns its name.
func (l *Lab) Revise(pool string, change Revision) (string, error) {
	return l.ask("revise", site.Order{Text: pool, Revision: change})
}

// Update moves the cluster to PatchRelease, which takes a reboot of every node or of none. It does not wait for the nodes.
func (l *Lab) Update(withReboot bool) error { return l.do("update", site.Order{On: withReboot}) }

// RotateCA adds a new authority to the bundle that the daemons keep in KubeletCA, and returns its certificate.
func (l *Lab) RotateCA() (string, error) { return l.ask("rotate-ca", site.Order{}) }

// ProxyLog lists the requests that have reached the proxy, oldest first. It panics after Down.
func (l *Lab) ProxyLog() []ProxyRequest {
	var requests []ProxyRequest
	for line := range bytes.Lines(must(os.ReadFile(l.dir.ProxyLogFile()))) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // still being written
		}
		var request ProxyRequest
		err := json.Unmarshal(line, &request)
		requests = append(requests, must(request, err))
	}
	return requests
}

func (l *Lab) do(action string, order site.Order) error {
	_, err := l.ask(action, order)
	return err
}

func (l *Lab) ask(action string, order site.Order) (string, error) {
	body, err := json.Marshal(order)
	if err != nil {
		return "", err
	}
	client := http.Client{Transport: &http.Transport{DialContext: l.Dial, DisableKeepAlives: true}, Timeout: 3 * time.Minute}
	response, err := client.Post("http://"+site.ControlAddress+"/"+action, "application/json", bytes.NewReader(body))
	if err != nil {
		return "", fmt.Errorf("lab %s: %w", action, err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("lab %s: %s", action, strings.TrimSpace(string(answer)))
	}
	return string(answer), err
}
