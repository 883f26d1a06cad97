//go:build lab

package lab_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"rhel-upgrade/test/lab"
)

// recorder notes what an outsider can see of one node's daemon.
type recorder struct {
	fixture
	// config is the node's as the episode begins, and journalSeen how many of the daemon's lines came before that.
	config      string
	journalSeen int

	mu          sync.Mutex
	annotations map[string]string
	changes     []string
	events      []string
}

// These follow timers, or the controller.
var unrecorded = []string{"lastSyncedControllerConfigResourceVersion", "lastObservedServerCAAnnotation", "controlPlaneTopology"}

func newRecorder(f fixture, fromTheStart bool) *recorder {
	node := f.node(subject)
	r := &recorder{fixture: f, config: node.Annotations[mco+"currentConfig"]}
	// This namespace is older than any Node, and the API server still has all that came after it.
	first, err := f.kube.CoreV1().Namespaces().Get(f.t.Context(), metav1.NamespaceSystem, metav1.GetOptions{})
	f.ok(err)
	nodes, err := f.kube.CoreV1().Nodes().Watch(f.t.Context(), metav1.ListOptions{ResourceVersion: first.ResourceVersion, FieldSelector: "metadata.name=" + subject})
	f.ok(err)
	events, err := f.kube.CoreV1().Events("").Watch(f.t.Context(), metav1.ListOptions{FieldSelector: "source=machineconfigdaemon"})
	f.ok(err)
	go r.follow(nodes)
	go r.follow(events)
	if !fromTheStart {
		r.cut()
	}
	return r
}

func (r *recorder) follow(changes watch.Interface) {
	for change := range changes.ResultChan() {
		r.mu.Lock()
		switch object := change.Object.(type) {
		case *corev1.Node:
			r.seeAnnotations(object.Annotations)
		case *corev1.Event:
			about := object.InvolvedObject
			r.events = append(r.events, fmt.Sprintf("%s %s: %s (%s %s, in %s)", object.Reason, object.Type, object.Message, about.Kind, about.Name, object.Namespace))
		}
		r.mu.Unlock()
	}
}

func (r *recorder) seeAnnotations(now map[string]string) {
	var changed []string
	for _, key := range slices.Sorted(maps.Keys(now)) {
		name, theirs := strings.CutPrefix(key, mco)
		if before, had := r.annotations[key]; theirs && !slices.Contains(unrecorded, name) && (!had || before != now[key]) {
			changed = append(changed, name+"="+now[key])
		}
	}
	r.annotations = now
	if changed != nil {
		r.changes = append(r.changes, strings.Join(changed, " | "))
	}
}

func (r *recorder) awaitEvent(reason string) {
	r.await("the daemon has posted "+reason, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.ContainsFunc(r.events, func(event string) bool { return strings.HasPrefix(event, reason+" ") })
	})
}

func (r *recorder) awaitDone() {
	r.awaitEvent("NodeDone")
	r.await("the node is Done", func() bool { return r.state(subject) == "Done" })
}

func (r *recorder) daemonPID() string {
	return r.run(r.on(subject, "pgrep", "-f", "^[^ ]*machine-config-daemon start"))
}

func (r *recorder) terminateDaemon() { r.run(r.on(subject, "kill", r.daemonPID())) }

var (
	configName   = regexp.MustCompile(`rendered-worker-[0-9a-f]+`)
	journalLine  = regexp.MustCompile(`(?m)^machine-config-daemon\[\d+\]: .*$`)
	journalPID   = regexp.MustCompile(`\[\d+\]`)
	startUpLines = regexp.MustCompile(`(?m)^\S+ (stderr F I)\d{4} [\d:.]+ +(\d+) \w+\.go:\d+\] (Version:|.*on-disk (?:state|validation;)[^:\n]*$)`)
)

// cut ends an episode and returns its record.
func (r *recorder) cut() string {
	time.Sleep(2 * time.Second) // for what the daemon does last, and for the watches
	pid := r.daemonPID()
	journal := journalLine.FindAllString(r.run(r.on(subject, "sh", "-c", "journalctl --sync; journalctl -o cat")), -1)
	var log []string
	for _, line := range startUpLines.FindAllStringSubmatch(r.run(r.on(subject, "sh", "-c", containerLog, "-", pid)), -1) {
		log = append(log, fmt.Sprintf("TIME %sTIME %s SOURCE] %s", line[1], strings.Replace(line[2], pid, "PID", 1), line[3]))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var text strings.Builder
	section := func(title string, lines ...string) {
		// How often the daemon retries depends on how fast the test is.
		fmt.Fprintf(&text, "# %s\n%s\n", title, strings.Join(append(slices.Compact(lines), ""), "\n"))
	}
	section("Annotations, in order", r.changes...)
	section("Events, sorted", slices.Sorted(slices.Values(r.events))...)
	section("Journal, in order", slices.Clone(journal[r.journalSeen:])...)
	section("The running container's log, on starting and validating", log...)
	section("Process", r.run(r.on(subject, "ps", "-o", "args=", "-p", pid)))
	section("Files", r.run(r.on(subject, "sh", "-c", `cd /etc/machine-config-daemon; find . -type f -printf '%P %m %u %s\n' | sed 's/ [1-9][0-9]*$//; s/ 0$/ empty/' | sort`)))
	section("currentconfig", r.currentConfigShape()...)
	named := configName.ReplaceAllStringFunc(journalPID.ReplaceAllString(text.String(), "[PID]"), func(name string) string {
		return map[bool]string{true: "OLD", false: "NEW"}[name == r.config]
	})
	r.changes, r.events, r.journalSeen, r.config = nil, nil, len(journal), r.annotations[mco+"currentConfig"]
	return strings.TrimSuffix(named, "\n")
}

const containerLog = `cat /var/log/containers/machine-config-daemon-*_` + lab.MCONamespace + `_machine-config-daemon-$(grep -om1 '[0-9a-f]\{64\}' /proc/$1/cgroup).log`

func (r *recorder) currentConfigShape() []string {
	data, err := os.ReadFile(r.NodePath(subject, "/etc/machine-config-daemon/currentconfig"))
	r.ok(err)
	var top map[string]json.RawMessage
	r.ok(json.Unmarshal(data, &top))
	shape := []string{fmt.Sprintf("line breaks: %d", strings.Count(string(data), "\n"))}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(top[key], &fields) != nil {
			shape = append(shape, key+": "+string(top[key]))
			continue
		}
		delete(fields, "ownerReferences") // only the real controller sets it
		shape = append(shape, key+": "+strings.Join(slices.Sorted(maps.Keys(fields)), " "))
	}
	return shape
}
