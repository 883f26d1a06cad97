// Command all is make test and make test-rest: it runs every part that this machine can, and lists the others.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

type part struct {
	name string
	// lacking is why it cannot run here.
	lacking error
	make    []string
	// untimed parts run beside the others, on the processor time that those leave.
	untimed bool
}

// mainJobs begins the names of the lab tests that make test runs, one for each thing that the product is for.
const mainJobs = "^TestMainJob"

func quickParts() (all []part, leftOut []string) {
	_, noConda := exec.LookPath("micromamba")
	unitTests := []string{"unit-test", "TEST_FLAGS=-json"}
	compiler, _ := exec.Command("go", "env", "CC").Output()
	if _, err := exec.LookPath(strings.TrimSpace(string(compiler))); err != nil {
		unitTests = append(unitTests, "RACE=")
		leftOut = append(leftOut, "the race detector: "+err.Error())
	}
	if runtime.GOOS != "linux" {
		leftOut = append(leftOut, "the unit tests under test/: the lab builds only on Linux")
	}
	noLab := checkLab()
	if noLab == nil { // it also installs the programs that some unit tests compare with
		all = []part{{name: "the lab's cache", make: []string{"lab"}}}
	}
	return append(all,
		part{name: "the linters", lacking: noConda, make: []string{"lint"}, untimed: true},
		part{name: "vetting for other platforms", make: []string{"vet"}, untimed: true},
		part{name: "the unit tests", make: unitTests},
		part{name: "the simulation", make: []string{"simulate", "SEEDS=2000"}, untimed: true},
		part{name: "the host tests", lacking: noLab, make: []string{"host-test", "TEST_FLAGS=-json"}},
		part{name: "the lab tests of the main jobs", lacking: noLab, make: []string{"lab-test", "TEST_FLAGS=-json -run " + mainJobs}},
	), leftOut
}

func otherParts() (all []part, leftOut []string) {
	return []part{{name: "the other lab tests", lacking: checkLab(), make: []string{"lab-test", "TEST_FLAGS=-json -skip " + mainJobs}}}, nil
}

func checkLab() error {
	if runtime.GOOS != "linux" {
		return errors.New("the lab runs only on Linux")
	} else if said, err := exec.Command("bin/lab", "check").CombinedOutput(); err != nil {
		return errors.New(string(bytes.TrimSpace(bytes.TrimPrefix(said, []byte("lab:")))))
	}
	return nil
}

func main() {
	requireAll := flag.Bool("require-all", false, "fail if anything is left out")
	rest := flag.Bool("rest", false, "run the lab tests that are otherwise not run, and nothing else")
	flag.Parse()
	parts := quickParts
	if *rest {
		parts = otherParts
	}
	all, leftOut := parts()
	var untimed struct {
		leftOut []string
		err     error
		sync.WaitGroup
	}
	untimed.Go(func() { untimed.leftOut, untimed.err = runEach(all, true) })
	skipped, err := runEach(all, false)
	untimed.Wait()
	if err := errors.Join(untimed.err, err); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	leftOut = slices.Concat(leftOut, untimed.leftOut, skipped)
	if len(leftOut) == 0 {
		fmt.Println("Nothing was left out.")
		return
	}
	fmt.Println("Left out:\n  " + strings.Join(leftOut, "\n  "))
	if *requireAll {
		os.Exit(1)
	}
}

func runEach(all []part, untimed bool) (leftOut []string, _ error) {
	for _, p := range all {
		if p.untimed != untimed {
			continue
		} else if p.lacking != nil {
			leftOut = append(leftOut, p.name+": "+p.lacking.Error())
			continue
		}
		started := time.Now()
		skipped, err := p.run()
		if err != nil {
			return nil, fmt.Errorf("failed: %s: %w", p.name, err)
		}
		leftOut = append(leftOut, skipped...)
		fmt.Printf("Passed: %s, in %s\n", p.name, time.Since(started).Round(time.Second))
	}
	return leftOut, nil
}

func (p part) run() (skipped []string, _ error) {
	argv := append([]string{"make", "--no-print-directory"}, p.make...)
	if p.untimed {
		argv = append([]string{"nice", "-n", "19"}, argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return nil, err
	}
	return digest(output, os.Stdout), cmd.Wait()
}
