package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/snapshot"
)

// Evidence keeps the cluster's state and a host's logs as they are at the moment of failure.
type Evidence interface {
	Save(node string, cluster *gate.Snapshot, logs map[string]string) (where string, err error)
}

// EvidenceDir keeps them in a new directory under itself.
type EvidenceDir string

// Save implements Evidence.
func (parent EvidenceDir) Save(node string, cluster *gate.Snapshot, logs map[string]string) (string, error) {
	dir := filepath.Join(string(parent), node+"-"+time.Now().UTC().Format("20060102T150405Z"))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	err := snapshot.Save(filepath.Join(dir, "snapshot.json"), cluster)
	for name, text := range logs {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(name)), []byte(text), 0o600))
	}
	return dir, err
}

// reportFailure comes before anything else touches the node.
func (n *Node) reportFailure() {
	if !n.wantsEvidence {
		return
	}
	n.wantsEvidence = false
	n.event(corev1.EventTypeWarning, "failed", fmt.Sprintf("Step %s failed: %s", n.Result.Step, n.Result.Problems[0].Cause))
	if first := n.Result.Evidence; first != "" {
		n.warn("the evidence from before the rollback is in " + first)
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), 20*time.Second, errors.New("the host did not give its logs"))
	defer cancel()
	var logs map[string]string
	logsErr := n.host.Call(ctx, agent.Request{Op: agent.OpLogs}, &logs)
	var saveErr error
	n.Result.Evidence, saveErr = n.Evidence.Save(n.Result.Node, n.View.Now().Snapshot, logs)
	if err := errors.Join(logsErr, saveErr); err != nil {
		n.warn("the evidence is incomplete: " + err.Error())
	}
}
