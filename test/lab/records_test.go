//go:build lab

package lab_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"rhel-upgrade/test/lab"
)

var record = flag.Bool("record", false, "rewrite testdata/daemon from the daemon that REAL_MCD names")

const (
	subject   = "rhel-0"
	forceFile = "/run/machine-config-daemon-force"
	policy    = "/etc/containers/policy.json"
)

// episode is something that happens to a daemon. It ends when the node is Done again.
type episode struct {
	name string
	play func(*recorder)
}

// The real daemon's client drops Events after 25, so no process may live through many episodes.
var episodes = map[string][]episode{
	lab.Paused: {
		{"first-start", func(r *recorder) { r.awaitDone() }},
		{"drift", func(r *recorder) {
			r.run(r.on(subject, "chmod", "600", policy))
			r.await("a sync has failed too", func() bool { return strings.HasPrefix(r.node(subject).Annotations[mco+"reason"], "unexpected") })
			r.run(r.on(subject, "chmod", "644", policy))
			r.awaitDone()
		}},
		{"reboot", func(r *recorder) {
			_ = r.on(subject, "systemctl", "reboot").Run() // the reboot may take its status with it
			r.awaitDone()
		}},
		{"force-file-while-idle", func(r *recorder) {
			r.run(r.on(subject, "touch", forceFile))
			r.run(r.admin("oc", "label", "node", subject, "nudged=yes"))
			time.Sleep(3 * time.Second)
			r.run(r.on(subject, "test", "-e", forceFile))
		}},
		{"force-file-at-start", func(r *recorder) { r.terminateDaemon(); r.awaitDone() }},
		{"drift-at-start", func(r *recorder) {
			r.ok(r.PowerOff(subject))
			r.ok(os.Chmod(r.NodePath(subject, policy), 0o600))
			r.ok(r.PowerOn(subject))
			r.await("the node is Degraded", func() bool { return r.state(subject) == "Degraded" })
			r.run(r.on(subject, "chmod", "644", policy))
			r.awaitDone()
		}},
	},
	lab.Skew: {
		{"update-with-reload", func(r *recorder) {
			_, err := r.Revise("worker", lab.Revision{Files: map[string]string{policy: `{"default": [{"type": "insecureAcceptAnything"}]}`}})
			r.ok(err)
			r.awaitDone()
		}},
		{"update-with-reboot", func(r *recorder) {
			allowEvictions := func(count string) {
				r.run(r.admin("oc", "-n", lab.WorkloadNamespace, "patch", "pdb", lab.WorkloadName, "--type=merge", "-p", `{"spec":{"maxUnavailable":`+count+`}}`))
			}
			allowEvictions("0")
			_, err := r.Retarget("worker")
			r.ok(err)
			r.await("the drain has begun", func() bool { return r.node(subject).Spec.Unschedulable })
			r.terminateDaemon()
			r.awaitEvent("GotSigtermDuringUpdate")
			allowEvictions("1")
			r.awaitDone()
		}},
		{"certificate-rotation", func(r *recorder) {
			added, err := r.RotateCA()
			r.ok(err)
			r.await("the bundle has the new authority", func() bool {
				return strings.Contains(r.run(r.on(subject, "cat", lab.KubeletCA)), strings.TrimSpace(added))
			})
		}},
	},
}

// The records are of the real 4.18 daemon. Without REAL_MCD this holds the stand-in to them.
func TestDaemonBehavesAsRecorded(t *testing.T) {
	for scenario, series := range episodes {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			f := upWith(t, lab.Options{Scenario: scenario, Nodes: 1})
			if *record && !f.RealMCD() {
				t.Fatal("records are taken from the real daemon only; set REAL_MCD")
			}
			r := newRecorder(f, series[0].name == "first-start")
			for _, e := range series {
				e.play(r)
				got, file := r.cut(), filepath.Join("testdata", "daemon", e.name+".txt")
				if *record {
					f.ok(os.WriteFile(file, []byte(got), 0o644))
				}
				want, err := os.ReadFile(file)
				f.ok(err)
				if got != string(want) {
					t.Errorf("the daemon departs from the record:\n%s", udiff.Unified(file, "this daemon", string(want), got))
				}
			}
		})
	}
}
