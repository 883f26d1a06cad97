package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func readyPod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "db-0", Namespace: "shop", UID: "first", Labels: map[string]string{"app": "db"}, OwnerReferences: []metav1.OwnerReference{{UID: "set", Controller: new(true)}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func TestEveryBranchOfAnEvictionIsPredicted(t *testing.T) {
	type budget = policyv1.PodDisruptionBudget
	for _, c := range []struct {
		name, want string
		change     func(*corev1.Pod, *budget)
	}{
		{"a replica is down", "waits", func(*corev1.Pod, *budget) {}},
		{"one to spare", "", func(_ *corev1.Pod, b *budget) { b.Status.DisruptionsAllowed = 1 }},
		{"not yet observed", "waits", func(_ *corev1.Pod, b *budget) { b.Status.DisruptionsAllowed, b.Generation = 1, 2 }},
		{"overdrawn", "waits", func(_ *corev1.Pod, b *budget) { b.Status.DisruptionsAllowed = -1 }},
		{"swamped", "waits", func(_ *corev1.Pod, b *budget) {
			b.Status.DisruptionsAllowed, b.Status.DisruptedPods = 1, map[string]metav1.Time{}
			for i := range mostDisruptedPods + 1 {
				b.Status.DisruptedPods[fmt.Sprint(i)] = metav1.Time{}
			}
		}},
		{"none to spare ever", "all its pods healthy", func(_ *corev1.Pod, b *budget) { b.Status.ExpectedPods = 2 }},
		{"just used, and not yet counted again", "waits", func(_ *corev1.Pod, b *budget) { b.Status.CurrentHealthy = 3 }},
		{"none to spare ever, and one down", "all its pods healthy", func(_ *corev1.Pod, b *budget) { b.Status.DesiredHealthy = 3 }},
		{"of a bare pod", "no controller", func(p *corev1.Pod, b *budget) {
			p.OwnerReferences, b.Status = nil, policyv1.PodDisruptionBudgetStatus{}
		}},
		{"uncountable", "no scale subresource", func(_ *corev1.Pod, b *budget) {
			b.Status.Conditions = []metav1.Condition{{Type: "DisruptionAllowed", Reason: "SyncFailed", Message: "no scale subresource"}}
		}},
		{"pending", "", func(p *corev1.Pod, _ *budget) { p.Status.Phase = corev1.PodPending }},
		{"finished", "", func(p *corev1.Pod, _ *budget) { p.Status.Phase = corev1.PodFailed }},
		{"going", "", func(p *corev1.Pod, _ *budget) { p.DeletionTimestamp = &metav1.Time{} }},
		{"of unknown phase", "waits", func(p *corev1.Pod, _ *budget) { p.Status.Phase = corev1.PodUnknown }},
		{"unready, with enough others", "", func(p *corev1.Pod, _ *budget) { p.Status.Conditions = nil }},
		{"unready, with too few others", "waits", func(p *corev1.Pod, b *budget) { p.Status.Conditions, b.Status.CurrentHealthy = nil, 1 }},
		{"unready, and always allowed", "", func(p *corev1.Pod, b *budget) {
			p.Status.Conditions, b.Status.CurrentHealthy, b.Spec.UnhealthyPodEvictionPolicy = nil, 0, new(policyv1.AlwaysAllow)
		}},
		{"ready under AlwaysAllow", "waits", func(_ *corev1.Pod, b *budget) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }},
		{"another namespace's", "", func(_ *corev1.Pod, b *budget) { b.Namespace = "other" }},
		{"no selector", "", func(_ *corev1.Pod, b *budget) { b.Spec.Selector = nil }},
		{"an empty selector", "waits", func(_ *corev1.Pod, b *budget) { b.Spec.Selector.MatchLabels = nil }},
		{"an empty selector, of old", "", func(_ *corev1.Pod, b *budget) { b.Spec.Selector.MatchLabels, b.APIVersion = nil, "policy/v1beta1" }},
	} {
		pod := readyPod()
		b := budget{ObjectMeta: metav1.ObjectMeta{Name: "db", Namespace: "shop"}, Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: 3, DesiredHealthy: 2, CurrentHealthy: 2}}
		b.Spec.Selector = &metav1.LabelSelector{MatchLabels: pod.Labels}
		c.change(pod, &b)
		got := ""
		for _, blocker := range blockersOf([]corev1.Pod{*pod}, []budget{b}) {
			got += map[bool]string{true: blocker.Reason, false: "waits"}[blocker.Permanent]
		}
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestThePlanNamesWhatIsUnusualAboutAPod(t *testing.T) {
	tolerating := func(t corev1.Toleration) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{t} }
	}
	for _, c := range []struct {
		want   string
		change func(*corev1.Pod)
	}{
		{"", func(p *corev1.Pod) { p.Finalizers = []string{jobFinalizer} }},
		{"finalizer backup/hold", func(p *corev1.Pod) { p.Finalizers = []string{"backup/hold"} }},
		{"no controller", func(p *corev1.Pod) { p.OwnerReferences = nil }},
		{"", func(p *corev1.Pod) { p.OwnerReferences, p.Status.Phase = nil, corev1.PodSucceeded }},
		{"3600 seconds to stop", func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) }},
		{"tolerates the cordon", tolerating(corev1.Toleration{Operator: "Exists"})},
		{"tolerates the cordon", tolerating(corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Effect: "NoSchedule"})},
		{"", tolerating(corev1.Toleration{Operator: "Exists", Effect: "NoExecute"})},
		{"", tolerating(corev1.Toleration{Key: "gpu", Operator: "Exists"})},
	} {
		pod := readyPod()
		c.change(pod)
		if got := strings.Join(DrainNotes([]corev1.Pod{*pod}, time.Minute), ""); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestABudgetThatAControllerOwnsIsWaitedFor(t *testing.T) {
	budget := func(name string, owned bool, maxUnavailable *intstr.IntOrString, desired int32) policyv1.PodDisruptionBudget {
		b := policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "shop"}}
		b.Spec = policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MaxUnavailable: maxUnavailable}
		b.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: 3, DesiredHealthy: desired}
		b.OwnerReferences = []metav1.OwnerReference{{Kind: "Operator", Name: "site", Controller: &owned}}
		return b
	}
	closed, recovering := budget("closed", true, new(intstr.FromInt32(0)), 3), budget("recovering", true, nil, 2)
	// KubeVirt's counts the finished pod of an earlier migration too.
	machine := budget("machine", true, nil, 1)
	machine.Spec.MinAvailable, machine.Status.CurrentHealthy = new(intstr.FromInt32(1)), 1
	monitors := budget("rook-ceph-mon-pdb", false, new(intstr.FromInt32(0)), 3)
	for want, budgets := range map[string][]policyv1.PodDisruptionBudget{
		"shop/machine in the drain":                {machine},
		"shop/rook-ceph-mon-pdb before the cordon": {monitors},
		"shop/closed before the cordon":            {recovering, closed},
		"shop/recovering before the cordon":        {recovering},
		"shop/primary in the drain":                {budget("primary", true, nil, 3)},
		"shop/fixed never":                         {closed, budget("fixed", false, nil, 3)},
	} {
		blocker := blockersOf([]corev1.Pod{*readyPod()}, budgets)[0]
		when := "in the drain"
		if blocker.Permanent {
			when = "never"
		} else if blocker.BeforeCordon {
			when = "before the cordon"
		}
		if got := blocker.Budget + " " + when; got != want || (blocker.Owner == "") != blocker.Permanent {
			t.Errorf("%+v, want %s", blocker, want)
		}
	}
}
