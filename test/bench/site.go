package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

// site is a lab under watch.
type site struct {
	*lab.Lab
	ctx     context.Context
	kube    kubernetes.Interface
	history *observe.History
}

func inLab(options lab.Options, use func(site)) {
	ctx, cancel := context.WithCancel(context.Background())
	options.Binary = "bin/lab"
	l := must(lab.Up(ctx, options))
	s := site{Lab: l, ctx: ctx, kube: must(kubernetes.NewForConfig(l.RESTConfig()))}
	s.history = must(observe.Start(ctx, s.kube))
	use(s)
	cancel()
	check(l.Down())
}

func rhel(i int) string { return fmt.Sprintf("rhel-%d", i) }

func output(cmd *exec.Cmd) string {
	text, err := cmd.CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%v: %w\n%s", cmd.Args, err, text))
	}
	return strings.TrimSpace(string(text))
}

// timed runs a command of the admin's and returns its seconds.
func (s site) timed(name string, args ...string) float64 {
	start := time.Now()
	output(s.Command(s.ctx, name, args...))
	return time.Since(start).Seconds()
}

func (s site) sh(node, script string) string {
	return output(s.OnNode(s.ctx, node, "sh", "-ec", script))
}

func await(what string, holds func() bool) {
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 10*time.Minute {
			check(fmt.Errorf("gave up waiting until %s", what))
		}
	}
}

// lastCordon is a node's latest spell out of service, once the watch has shown its end.
func (s site) lastCordon(node string) (last observe.Cordon) {
	await(node+" is uncordoned", func() bool {
		if cordons := s.history.Cordons(node); len(cordons) > 0 {
			last = cordons[len(cordons)-1]
		}
		return !last.End.IsZero()
	})
	if kubelet := must(s.kube.CoreV1().Nodes().Get(s.ctx, node, metav1.GetOptions{})).Status.NodeInfo.KubeletVersion; !strings.HasPrefix(kubelet, "v1.31.") {
		check(fmt.Errorf("%s ended on kubelet %s", node, kubelet))
	}
	return last
}
