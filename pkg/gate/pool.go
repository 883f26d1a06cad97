package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/redact"
	"rhel-upgrade/pkg/internal/common/release"
)

const (
	osImageOverridden = "machineconfiguration.openshift.io/os-image-url-overridden"

	releaseAnnotatedFrom release.Minor = 7
)

// poolFacts is a pool, and what its nodes have shown so far.
type poolFacts struct {
	object *mcfgv1.MachineConfigPool
	row    Pool
	target *mcfgv1.MachineConfig
	// stale says why the target is not of the cluster's release.
	stale string

	behind   int // nodes on another config than the target
	unarmed  int // RHEL nodes that would meet the target with an old kubelet
	disputed int
}

func (a *assessment) readPool(pool *mcfgv1.MachineConfigPool) *poolFacts {
	name := pool.Spec.Configuration.Name
	p := &poolFacts{object: pool, target: a.snapshot.Config(name), row: Pool{Name: pool.Name, Paused: pool.Spec.Paused, Config: name}}
	if p.target != nil {
		p.row.ConfigRelease = p.target.Annotations[release.VersionAnnotation]
		p.stale = a.staleness(p.target)
	}
	return p
}

func (a *assessment) osImage() string {
	if a.snapshot.OSImages == nil {
		return ""
	}
	return cmp.Or(a.snapshot.OSImages.Data["baseOSContainerImage"], a.snapshot.OSImages.Data["osImageURL"])
}

func (a *assessment) staleness(config *mcfgv1.MachineConfig) string {
	want, got := a.report.Release, config.Annotations[release.VersionAnnotation]
	_, overridden := config.Annotations[osImageOverridden]
	var operatorRelease string
	if a.snapshot.OSImages != nil {
		operatorRelease = a.snapshot.OSImages.Data["releaseVersion"]
	}
	switch {
	case want != "" && got != "" && got != want:
		return fmt.Sprintf("was rendered for %s, not %s", got, want)
	case !overridden && a.osImage() != "" && config.Spec.OSImageURL != "" && config.Spec.OSImageURL != a.osImage():
		return "does not have the release's OS image"
	case want != "" && got == "" && operatorRelease != "" && operatorRelease != want:
		// The OS image matches only because the operator has not been upgraded either.
		return fmt.Sprintf("is of %s: the operator has not begun on %s", operatorRelease, want)
	case got == "" && a.minor >= releaseAnnotatedFrom:
		return fmt.Sprintf("names no release, as one rendered for %s would", want)
	}
	return ""
}

func (a *assessment) judgePool(p *poolFacts) {
	pool := p.object
	a.report.Pools = append(a.report.Pools, p.row)
	add := func(code Code, remedy, format string, args ...any) {
		a.add(code, pool.Name, "", remedy, format, args...)
	}
	if pool.Status.ObservedGeneration < pool.Generation {
		add(PoolNotObserved, controllerLog, "the status describes generation %d, but the spec is at %d", pool.Status.ObservedGeneration, pool.Generation)
	}
	for _, condition := range pool.Status.Conditions {
		if condition.Type == mcfgv1.MachineConfigPoolRenderDegraded && condition.Status == corev1.ConditionTrue {
			add(PoolDegraded, describePool(pool.Name), "rendering failed: %s", cmp.Or(condition.Message, condition.Reason, "no reason is given"))
		}
	}
	if p.stale != "" {
		add(RenderedConfigStale, describeOperator, "the target config %s %s", p.target.Name, p.stale)
	}
	if pool.Spec.Paused && p.behind > 0 {
		message, remedy := "the pool is paused with %d of %d nodes behind its config", unpause(pool.Name)
		if p.unarmed > 0 && a.installable() {
			message += "; arm its RHEL nodes before unpausing, or their old kubelets will meet the new config"
			remedy = arm(a.minor, pool.Name) + " && " + remedy
		}
		add(PoolPaused, remedy, message, p.behind, p.row.Nodes)
		for i := range a.report.Findings {
			if f := &a.report.Findings[i]; f.Pool == pool.Name && f.Remedy == awaitsPool {
				f.Remedy = remedy
			}
		}
	}
	if ignored := a.ignoredOnRHEL(p.target); p.row.RHEL > 0 && len(ignored) > 0 {
		add(ConfigIgnoredOnRHEL, command("oc describe machineconfig", p.target.Name),
			"the operator does not apply these on RHEL nodes, so set them yourself: %s", strings.Join(ignored, "; "))
	}
	a.judgeController(pool)
	a.judgePoolFacts(p)
}

// judgeController repeats the operator's own check, which looks at the config in the pool's status.
func (a *assessment) judgeController(pool *mcfgv1.MachineConfigPool) {
	rendered := a.snapshot.Config(pool.Status.Configuration.Name)
	if rendered == nil {
		return
	}
	hash := rendered.Annotations[release.ControllerAnnotation]
	var absent []string
	var generated, different *mcfgv1.MachineConfig
	for _, source := range pool.Status.Configuration.Source {
		switch base := a.snapshot.Config(source.Name); {
		case base == nil:
			// A source that only the status names has been deleted, which is no fault.
			if slices.ContainsFunc(pool.Spec.Configuration.Source, func(s corev1.ObjectReference) bool { return s.Name == source.Name }) {
				absent = append(absent, source.Name)
			}
		case base.Annotations[release.ControllerAnnotation] != "":
			generated = base
			if different == nil && base.Annotations[release.ControllerAnnotation] != hash {
				different = base
			}
		}
	}
	switch {
	case hash == "":
		a.add(FactMissing, pool.Name, "", getConfigs, "config %s has no controller version", rendered.Name)
	case different != nil:
		a.add(ControllerVersionMismatch, pool.Name, "", describePool(pool.Name),
			"the last finished config is from controller %.7s and %s from %.7s, as in any pool that has not finished updating",
			hash, different.Name, different.Annotations[release.ControllerAnnotation])
	case generated == nil && len(absent) == 0 && len(pool.Status.Configuration.Source) > 0:
		a.add(FactMissing, pool.Name, "", getConfigs, "no base config has a controller version")
	}
	if len(absent) > 0 {
		a.add(FactMissing, pool.Name, "", getConfigs, "the snapshot lacks the base configs %s", strings.Join(absent, ", "))
	}
}

func (a *assessment) judgePoolFacts(p *poolFacts) {
	pool := p.object
	if fields := absent(
		fact{"metadata.generation", pool.Generation != 0},
		fact{"spec.nodeSelector", pool.Spec.NodeSelector != nil},
		fact{"spec.configuration.name", pool.Spec.Configuration.Name != ""},
		fact{"status.observedGeneration", pool.Status.ObservedGeneration != 0},
		fact{"status.configuration.name", pool.Status.Configuration.Name != ""},
		fact{"status.configuration.source", len(pool.Status.Configuration.Source) > 0},
		fact{"status.conditions", len(pool.Status.Conditions) > 0},
	); fields != "" {
		a.add(FactMissing, pool.Name, "", "oc get machineconfigpools -o yaml", "the pool lacks %s", fields)
	}
	for _, name := range slices.Compact([]string{pool.Spec.Configuration.Name, pool.Status.Configuration.Name}) {
		if name != "" && a.snapshot.Config(name) == nil {
			a.add(FactMissing, pool.Name, "", getConfigs, "the snapshot lacks the config %s", name)
		}
	}
	if p.target != nil {
		_, overridden := p.target.Annotations[osImageOverridden]
		if fields := absent(
			fact{"spec.osImageURL", overridden || p.target.Spec.OSImageURL != ""},
			fact{"a release annotation", a.minor < releaseAnnotatedFrom || p.row.ConfigRelease != ""},
		); fields != "" {
			a.add(FactMissing, pool.Name, "", getConfigs, "the target config lacks %s", fields)
		}
	}
	// The pool's count never earns a pass, but it can show that a snapshot is partial.
	if seen := p.row.Nodes + p.disputed; len(a.snapshot.Nodes) > 0 && seen < int(pool.Status.MachineCount) {
		a.add(FactMissing, pool.Name, "", "oc get nodes -o yaml", "the pool counts %d nodes and the snapshot has %d of them", pool.Status.MachineCount, seen)
	}
}

func (a *assessment) ignoredOnRHEL(config *mcfgv1.MachineConfig) (settings []string) {
	if config == nil {
		return nil
	}
	if arguments := a.addedArguments(config); len(arguments) > 0 {
		settings = append(settings, "kernel arguments "+strings.Join(argumentNames(arguments), " "))
	}
	if kernel := config.Spec.KernelType; kernel != "" && kernel != "default" {
		settings = append(settings, "kernel type "+kernel)
	}
	if extensions := config.Spec.Extensions; len(extensions) > 0 {
		settings = append(settings, "extensions "+strings.Join(extensions, " "))
	}
	return settings
}

// addedArguments are the kernel arguments that are not the operator's own.
func (a *assessment) addedArguments(config *mcfgv1.MachineConfig) []string {
	minor, _ := release.ParseMinor(config.Annotations[release.VersionAnnotation])
	own := cmp.Or(minor, a.minor).OperatorArguments(config.Spec.KernelArguments)
	return slices.DeleteFunc(slices.Clone(config.Spec.KernelArguments), func(argument string) bool {
		// The first release's snapshots hide every value, which leaves the name to go by.
		name, hidden := strings.CutSuffix(argument, "="+redact.Hidden)
		return slices.Contains(own, argument) || hidden && slices.Contains(argumentNames(own), name)
	})
}

// argumentNames drops the values, which can be secrets such as an iSCSI password.
func argumentNames(arguments []string) (names []string) {
	for _, argument := range arguments {
		name, _, _ := strings.Cut(argument, "=")
		names = append(names, name)
	}
	return names
}

type fact struct {
	name    string
	present bool
}

func absent(facts ...fact) string {
	var names []string
	for _, f := range facts {
		if !f.present {
			names = append(names, f.name)
		}
	}
	return strings.Join(names, ", ")
}
