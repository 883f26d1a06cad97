package release

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Kube is a version 1.Minor.Patch of the kubelet or CRI-O.
type Kube struct{ Minor, Patch int }

var kubePatch = regexp.MustCompile(`^(?:[a-z-]+://)?v?1\.(\d{1,3})\.(\d{1,4})(?:$|\D)`)

// ParseKube reads what KubeMinor does. It is zero for a version with no patch level.
func ParseKube(version string) (kube Kube) {
	if match := kubePatch.FindStringSubmatch(version); match != nil {
		kube.Minor, _ = strconv.Atoi(match[1]) // both are a few digits
		kube.Patch, _ = strconv.Atoi(match[2])
	}
	return kube
}

func (k Kube) String() string { return fmt.Sprintf("1.%d.%d", k.Minor, k.Patch) }

// OrNewer is the later of two.
func (k Kube) OrNewer(other Kube) Kube {
	if cmp.Or(k.Minor-other.Minor, k.Patch-other.Patch) < 0 {
		return other
	}
	return k
}
