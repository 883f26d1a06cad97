package health

import (
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

// daemonFault says what keeps the node's MCD pod from running, or is nil.
func (l Look) daemonFault() *problem.Problem {
	for i := range l.Snapshot.DaemonPods {
		if pod := &l.Snapshot.DaemonPods[i]; pod.Spec.NodeName == l.Node.Name {
			if fault := nodestate.DaemonFault(pod, l.Snapshot.ReadAt); fault != "" {
				return problem.New("%s", fault).Then("%s %s", nodestate.DescribeDaemonPod, pod.Name)
			}
		}
	}
	return nil
}

// CheckDaemon keeps a node in service whose upgrade could not be confirmed.
func (l Look) CheckDaemon() error {
	fault := l.daemonFault()
	if fault == nil || !l.Disruptive && !l.InPlace || nodestate.OutOfService(l.Node, l.Facts.KubeletActive) {
		return nil
	}
	return problem.New("MCD could not confirm an upgrade: %s", fault.Cause).
		Then("%s; if the upgrade is the cure, cordon the node and run this again", fault.Next)
}

func ForceFileProblem() *problem.Problem {
	return problem.New("the host has the force file %s, so MCD will skip its validation and, from 4.7, drain and reboot the node when it next starts, updates or is Degraded", agent.ForceFilePath).
		Then("if it is a leftover, run on the host: rm %s; otherwise delete MCD's pod and let it do that first", agent.ForceFilePath)
}
