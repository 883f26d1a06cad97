package release

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
)

// The packages whose minor has to match the cluster's.
const (
	Runtime   = "cri-o"
	Kubelet   = "openshift-kubelet"
	Hyperkube = "openshift-hyperkube"
	clients   = "openshift-clients"
)

var (
	openvSwitchStream = regexp.MustCompile(`^openvswitch\d+\.\d+$`)
	kernelPackage     = regexp.MustCompile(`^kernel(-(rt|64k|debug))?(-(core|devel|modules(-core|-extra)?))?$`)
	bootLoader        = regexp.MustCompile(`^(shim|grub2)(-.+)?$`)
	bootCritical      = regexp.MustCompile(`^(systemd(-libs|-udev)?|glibc|selinux-policy(-targeted)?|NetworkManager(-ovs)?|audit)$`)
)

// OfTheNode reports whether a package is the kubelet's or the runtime's.
func OfTheNode(name string) bool { return name == Runtime || name == Kubelet || name == Hyperkube }

// Red Hat supports no downgrade of these, each with the packages that are built with it.
var oneWay = regexp.MustCompile(`^(?:(glibc|selinux-policy)(?:-.+)?|(dbus)(?:-(?:broker|common|daemon|devel|libs|tools|x11))?)$`)

// programs are what a config's scripts may call, each with how its package's name begins and the first release to need it.
var programs = map[string]struct {
	packagePrefix string
	from          Minor
}{
	"kubelet": {"openshift-", 2}, "crio": {Runtime, 2}, "runc": {"runc", 2}, "podman": {"podman", 2},
	"ovs-vsctl": {"openvswitch", 6}, "jq": {"jq", 7}, "crun": {"crun", 17},
	// Stock scripts mention it from 4.2, on paths that RHEL workers do not take before 4.18.
	"afterburn": {"afterburn", 18},
}

// PackageOf is how the name begins of the package with a program that the release needs. It is empty for other programs.
func (m Minor) PackageOf(program string) string {
	if known := programs[program]; known.from <= m {
		return known.packagePrefix
	}
	return ""
}

// Needs is what one release asks of one kind of host.
type Needs struct {
	Minor    Minor
	Node     []string
	Support  []string
	Settings []string
	// floors has the oldest version of each RHEL major that it runs on, and supported of each that Red Hat supports it on, if that is known.
	floors, supported []string
}

// Supported refuses a release that has no RHEL workers.
func (m Minor) Supported() error {
	if m > Newest {
		return problem.New("OpenShift %s does not support package-based RHEL workers: %s is the last release that does", m, Newest).
			Then("replace the RHEL workers with CoreOS nodes")
	}
	if m < Oldest {
		return problem.New("OpenShift %s is older than %s, the first release that this tool knows", m, Oldest).Then("update the cluster first")
	}
	return nil
}

// For works out a release's lists; overrides apply after the built-in changes.
func For(minor Minor, rhelMajor int, arch string, overrides []Change) (Needs, error) {
	if err := minor.Supported(); err != nil {
		return Needs{}, err
	}
	changes, err := ParseChanges(builtIn)
	if err != nil {
		return Needs{}, err
	}
	lists := map[string][]string{}
	for _, c := range slices.Concat(changes, overrides) {
		if c.From <= minor && (c.RHEL == 0 || c.RHEL == rhelMajor) && (c.Arch == "" || c.Arch == arch) {
			lists[c.List] = c.apply(lists[c.List])
		}
	}
	return Needs{
		Minor: minor, Node: lists["node"], Settings: lists["settings"], floors: lists["rhel"], supported: lists["rhel-supported"],
		Support: slices.Concat(lists["support"], lists["support-arch"], lists["support-rhel"]),
	}, nil
}

// CheckRHEL refuses a version of RHEL that the release does not run on.
func (n Needs) CheckRHEL(version string) error {
	if reachesAny(version, n.floors) {
		return nil
	}
	return problem.New("OpenShift %s needs RHEL %s or later in that major, and the host runs RHEL %s", n.Minor, strings.Join(n.floors, " or "), version).
		Then("update RHEL within its major, or replace the host")
}

// SupportWarning is empty unless the release runs on a version of RHEL, and is known not to be supported there.
func (n Needs) SupportWarning(version string) string {
	if len(n.supported) == 0 || reachesAny(version, n.supported) || !reachesAny(version, n.floors) {
		return ""
	}
	return fmt.Sprintf("Red Hat supports OpenShift %s on RHEL %s or later in that major, and the host runs RHEL %s", n.Minor, strings.Join(n.supported, " or "), version)
}

func reachesAny(version string, floors []string) bool {
	major, minor := SplitRHEL(version)
	return slices.ContainsFunc(floors, func(floor string) bool {
		floorMajor, floorMinor := SplitRHEL(floor)
		return major == floorMajor && minor >= floorMinor
	})
}

// SplitRHEL reads a version such as "8.10"; a part that is absent is 0.
func SplitRHEL(version string) (major, minor int) {
	first, second, _ := strings.Cut(version, ".")
	major, _ = strconv.Atoi(first)
	minor, _ = strconv.Atoi(second)
	return major, minor
}

// VersionPrefix is how a pinned package's version must begin; it is empty for other packages.
func (n Needs) VersionPrefix(name string) string {
	switch name {
	case Runtime:
		return fmt.Sprintf("1.%d.", n.Minor.Kube())
	case Kubelet, Hyperkube, clients:
		return n.Minor.String() + "."
	}
	return ""
}

// Spec is how to ask dnf for a package, so that a newer minor in the repositories is never taken.
func (n Needs) Spec(name string) string {
	if prefix := n.VersionPrefix(name); prefix != "" {
		return name + "-" + prefix + "*"
	}
	return name
}

// Retires reports whether the release swaps an installed package for another.
func (n Needs) Retires(name string) bool { return n.Successor(name) != "" }

// Successor is that other, or empty.
func (n Needs) Successor(name string) string {
	wanted := slices.Concat(n.Node, n.Support)
	if name == Hyperkube && slices.ContainsFunc(wanted, func(spec string) bool { return strings.HasPrefix(spec, Kubelet) }) {
		return Kubelet
	}
	if i := slices.IndexFunc(wanted, openvSwitchStream.MatchString); i >= 0 && openvSwitchStream.MatchString(name) && !slices.Contains(wanted, name) {
		return wanted[i]
	}
	return ""
}

// OfTheKernel knows RHEL's own kernel packages by their names. Only dnf can say which packages stay side by side.
func OfTheKernel(name string) bool { return kernelPackage.MatchString(name) }

// BootLoader reports whether a package is part of shim or GRUB. A new shim makes the firmware refuse older ones of both.
func BootLoader(name string) bool { return bootLoader.MatchString(name) }

// BootCritical reports whether a change to the package takes effect only with a reboot.
// audit is among them because its scriptlet stops it by a signal, and is not let start it again.
func BootCritical(name string) bool {
	return OfTheKernel(name) || bootCritical.MatchString(name) || openvSwitchStream.MatchString(name)
}

// OneWayFamily is glibc, dbus or selinux-policy for a package that is part of those, and otherwise empty.
func OneWayFamily(name string) string {
	if match := oneWay.FindStringSubmatch(name); match != nil {
		return match[1] + match[2]
	}
	return ""
}

var buildMark = regexp.MustCompile(`\.rhaos(4\.\d+)\.`)

// BuiltForLater reports whether a package's version says that it was built for a later OpenShift than m.
func (m Minor) BuiltForLater(version string) bool {
	match := buildMark.FindStringSubmatch(version)
	if match == nil {
		return false
	}
	built, err := ParseMinor(match[1])
	return err == nil && built > m
}

// LaterBuilds are globs for all such packages.
func (m Minor) LaterBuilds() []string { return laterThan("*.rhaos4.", int(m)) }

// LaterVersions are globs for the pinned packages of later releases.
func (m Minor) LaterVersions() []string {
	return slices.Concat(laterThan(Runtime+"-1.", m.Kube()), laterThan(Kubelet+"-4.", int(m)), laterThan(Hyperkube+"-4.", int(m)), laterThan(clients+"-4.", int(m)))
}

func laterThan(prefix string, number int) []string {
	tens, ones := (number+1)/10, (number+1)%10
	return []string{fmt.Sprintf("%s%s[%d-9].*", prefix, strings.TrimLeft(strconv.Itoa(tens), "0"), ones), fmt.Sprintf("%s[%d-9][0-9].*", prefix, tens+1)}
}

// Lists reports whether the release asks for a package by its name.
func (n Needs) Lists(name string) bool {
	return slices.Contains(n.Node, name) || slices.Contains(n.Support, name)
}
