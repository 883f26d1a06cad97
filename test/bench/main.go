// Command bench measures rhel-upgrade in the lab, against bare commands and against openshift-ansible's playbook.
// Times of nodes come from a watch on the API server. See docs/performance.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

var (
	runs  = flag.Int("runs", 3, "samples of each measure")
	parts = flag.String("parts", "node,pool,idle,patch,large,arm,status,schedule", "what to measure")
	// playbook is a checkout of openshift-ansible's release-4.18, or empty.
	playbook = os.Getenv("OPENSHIFT_ANSIBLE")
)

// results holds the samples by the name of their measure, in the order of first appearance.
var results = &table{samples: map[string][]float64{}}

func main() {
	flag.Parse()
	for _, part := range []struct {
		name    string
		measure func()
	}{
		{"node", measureOneNode}, {"pool", measurePools}, {"idle", measureNothingToDo}, {"patch", measureInPlace},
		{"large", measureLargeHost}, {"arm", measureArm}, {"status", measureStatus}, {"schedule", measureSchedule},
	} {
		if slices.Contains(strings.Split(*parts, ","), part.name) {
			part.measure()
		}
	}
	results.print(os.Stdout)
	printTargets(os.Stdout)
}

// check ends the benchmark, and with it its lab: a figure from a run that failed would mean nothing.
func check(err error) {
	if err != nil {
		results.print(os.Stdout)
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
