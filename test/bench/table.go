package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"text/tabwriter"
)

// The measures, in seconds unless they say otherwise.
const (
	oursOut        = "drain's end to uncordon: rhel-upgrade"
	slowOut        = "drain's end to uncordon: rhel-upgrade, slow proxy"
	floorOut       = "drain's end to uncordon: bare commands"
	playbookOut    = "drain's end to uncordon: playbook"
	slowStage      = "start to cordon: rhel-upgrade, slow proxy"
	oursDrain      = "drain: rhel-upgrade"
	ocDrain        = "drain: oc adm drain"
	transaction    = "bare transaction"
	oursSerial     = "12 nodes, one at a time: rhel-upgrade"
	oursQuarter    = "12 nodes at 25%: rhel-upgrade"
	playbookAll    = "12 nodes: playbook, scaled"
	armedCordon    = "cordoned: MCO update of an armed node"
	plainCordon    = "cordoned: MCO update alone"
	noOpUpload     = "12 up-to-date nodes: rhel-upgrade, uploading itself"
	noOpPresent    = "12 up-to-date nodes: rhel-upgrade, installed on the hosts"
	checkUpdate    = "12 up-to-date nodes: parallel dnf check-update"
	statusTime     = "2,000 nodes: status"
	ocGetTime      = "2,000 nodes: oc get nodes -o json"
	statusMemory   = "2,000 nodes: status, MiB"
	statusCalls    = "2,000 nodes: status, requests"
	quarterRoll    = "12 nodes at 25%: first cordon to last uncordon"
	quarterRatio   = "12 nodes at 25%: that, over four median nodes"
	inPlaceOurs    = "12 nodes, one erratum: rhel-upgrade"
	inPlaceSteps   = "12 nodes, one erratum: dnf's check, download and upgrade"
	inPlaceOnce    = "12 nodes, one erratum: dnf upgrade alone"
	largePlan      = "800 packages: plan --security"
	largePlanDnf   = "800 packages: dnf upgrade --security --assumeno"
	largeWindow    = "800 packages: the window"
	largeDnf       = "800 packages: dnf upgrade --security"
	tenthWindow    = "80 packages: the window"
	bytesSent      = "sent to a new host, MiB"
	smallPoolTime  = "simulation, 200 nodes: processor"
	largePoolTime  = "simulation, 2,000 nodes: processor"
	smallPoolCalls = "simulation, 200 nodes: requests each"
	largePoolCalls = "simulation, 2,000 nodes: requests each"
	hostMemory     = "host side, largest process, MiB"
	connections    = "SSH connections for each boot"
)

type table struct {
	names   []string
	samples map[string][]float64
}

func (t *table) add(name string, value float64) {
	if t.samples[name] == nil {
		t.names = append(t.names, name)
	}
	t.samples[name] = append(t.samples[name], value)
	fmt.Fprintf(os.Stderr, "%s: %.2f\n", name, value)
}

// median is NaN for what was not measured.
func median(name string) float64 { return medianOf(results.samples[name]) }

func medianOf(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	if len(sorted) == 0 {
		return math.NaN()
	}
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (t *table) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "MEASURE\tMEDIAN\tRANGE\tSAMPLES")
	for _, name := range t.names {
		samples := t.samples[name]
		fmt.Fprintf(w, "%s\t%.2f\t%.2f to %.2f\t%d\n", name, median(name), slices.Min(samples), slices.Max(samples), len(samples))
	}
}

type target struct {
	measure, rule string
	limit         float64
}

func tenfold(format, unit string) target {
	return target{snapshotMeasure(format, 10*manyNodes) + unit, "12 times a tenth of the nodes", 12 * median(snapshotMeasure(format, manyNodes)+unit)}
}

func printTargets(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "\nTARGET\tMEASURED\tAT MOST\tVERDICT")
	noise := math.NaN()
	if samples := results.samples[oursOut]; samples != nil {
		noise = slices.Max(samples) - slices.Min(samples)
	}
	for _, target := range []target{
		{oursOut, "1.10 times the floor", 1.10 * median(floorOut)},
		{oursOut, "a seventh of the playbook", median(playbookOut) / 7},
		{slowOut, "unchanged within the range", median(oursOut) + noise},
		{oursDrain, "oc's", median(ocDrain)},
		{oursSerial, "a third of the playbook", median(playbookAll) / 3},
		{oursQuarter, "a sixth of the playbook", median(playbookAll) / 6},
		{armedCordon, "the MCO's plus 1.25 transactions", median(plainCordon) + 1.25*median(transaction)},
		{noOpUpload, "1.5 times check-update", 1.5 * median(checkUpdate)},
		{noOpPresent, "1.5 times check-update", 1.5 * median(checkUpdate)},
		{statusTime, "oc's", median(ocGetTime)},
		{statusMemory, "fixed", 250},
		{snapshotMeasure("JSON", manyNodes) + ", MiB", "fixed", 150},
		{snapshotMeasure("YAML", manyNodes) + ", MiB", "fixed", 300},
		tenfold("JSON", ""), tenfold("JSON", ", MiB"), tenfold("YAML", ""), tenfold("YAML", ", MiB"),
		{quarterRatio, "fixed", 1.15},
		{inPlaceOurs, "1.5 times dnf's three commands", 1.5 * median(inPlaceSteps)},
		{inPlaceOurs, "1.5 times dnf upgrade alone", 1.5 * median(inPlaceOnce)},
		{largePlan, "3 times dnf", 3 * median(largePlanDnf)},
		{largeWindow, "3 times dnf", 3 * median(largeDnf)},
		{largeWindow, "12 times a tenth of the packages", 12 * median(tenthWindow)},
		{largeWindow + ", MiB", "12 times a tenth of the packages", 12 * median(tenthWindow+", MiB")},
		{bytesSent, "fixed", 8},
		{largePoolTime, "15 times 200 nodes", 15 * median(smallPoolTime)},
		{largePoolCalls, "1.1 times 200 nodes", 1.1 * median(smallPoolCalls)},
		{hostMemory, "fixed", 60},
		{connections, "fixed", 1},
	} {
		got, verdict := median(target.measure), "MISSED"
		if math.IsNaN(got + target.limit) {
			verdict = "not measured"
		} else if got <= target.limit {
			verdict = "met"
		}
		fmt.Fprintf(w, "%s (%s)\t%.2f\t%.2f\t%s\n", target.measure, target.rule, got, target.limit, verdict)
	}
}
