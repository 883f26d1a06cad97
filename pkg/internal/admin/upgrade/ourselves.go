package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// OwnPod is what a program in a pod can tell of that with no help from its manifest.
type OwnPod struct {
	Hostname  string
	Addresses []string
}

// FindOwnPod is nil outside a pod. The kubelet gives every container that variable.
func FindOwnPod() *OwnPod {
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil
	}
	own := &OwnPod{Hostname: cmdline.Hostname()}
	addresses, _ := net.InterfaceAddrs() // the name will do without them
	for _, address := range addresses {
		ip, _, _ := net.ParseCIDR(address.String())
		own.Addresses = append(own.Addresses, ip.String())
	}
	return own
}

// longestHostname is where the kubelet cuts a pod's name.
const longestHostname = 63

// shares is also true of other pods on the host's network, if ours is on it.
func (own *OwnPod) shares(pod corev1.Pod) bool {
	sameAddress := slices.Contains(own.Addresses, pod.Status.PodIP)
	if pod.Spec.HostNetwork {
		return sameAddress
	}
	hostname := strings.TrimRight(fmt.Sprintf("%.*s", longestHostname, cmp.Or(pod.Spec.Hostname, pod.Name)), "-.")
	return hostname == own.Hostname && (sameAddress || pod.Status.PodIP == "" || own.Addresses == nil)
}

// checkOwnPod refuses the node whose drain would end this run.
func (n *Node) checkOwnPod(ctx context.Context, plan *noderesult.NodePlan) error {
	if n.OwnPod == nil || !plan.Disruptive() {
		return nil
	}
	pods, err := n.Cluster.Pods(ctx, n.Result.Node)
	if slices.ContainsFunc(pods, n.OwnPod.shares) {
		return problem.New("this run's own pod is on the node, so the drain would end the run").
			Then("put the pod on a node that it does not upgrade, as job.yaml does; or leave this node out, and upgrade it from elsewhere")
	}
	return err
}

// The least that a real node is taken to need, where its own history shows no more.
const (
	timeToReboot  = 15 * time.Minute
	timeToInstall = 5 * time.Minute
)

// checkLogin starts no node that this run could not see back. One that an earlier run has begun is better off with a try.
func (n *Node) checkLogin(ctx context.Context, plan *noderesult.NodePlan) error {
	if !plan.Installs() || n.marks.Run() != nil {
		return nil
	}
	needed := max(timeToReboot, time.Duration(plan.UsualSeconds)*time.Second).Round(time.Minute)
	if plan.InPlace {
		needed = timeToInstall
	}
	if ends := n.Login.EndsWithin(ctx, needed); !ends.IsZero() {
		return problem.New("the kubeconfig's token ends at %s, and the node may need %.0f minutes", layout.Minute(ends), needed.Minutes()).
			Then("log in again, or make a token with a longer --duration; then run this again")
	}
	return nil
}
