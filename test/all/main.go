// Command all is make test: it runs every part that this machine can, and lists the others.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

type part struct {
	name string
	// lacking is why it cannot run here.
	lacking error
	make    []string
}

func parts() (all []part, leftOut []string) {
	_, noConda := exec.LookPath("micromamba")
	unitTests := []string{"unit-test", "TEST_FLAGS=-json"}
	compiler, _ := exec.Command("go", "env", "CC").Output()
	if _, err := exec.LookPath(strings.TrimSpace(string(compiler))); err != nil {
		unitTests, leftOut = append(unitTests, "RACE="), []string{"the race detector: " + err.Error()}
	}
	noLab := checkLab()
	if noLab == nil { // it also installs the programs that some unit tests compare with
		all = []part{{"the lab's cache", nil, []string{"lab"}}}
	}
	return append(all,
		part{"the linters", noConda, []string{"lint"}},
		part{"vetting for other platforms", nil, []string{"vet"}},
		part{"the unit tests", nil, unitTests},
		part{"the simulation", nil, []string{"simulate", "SEEDS=2000"}},
		part{"the lab tests", noLab, []string{"lab-test", "TEST_FLAGS=-json"}},
	), leftOut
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
	flag.Parse()
	all, leftOut := parts()
	for _, p := range all {
		if p.lacking != nil {
			leftOut = append(leftOut, p.name+": "+p.lacking.Error())
			continue
		}
		started := time.Now()
		skipped, err := run(p.make)
		if leftOut = append(leftOut, skipped...); err != nil {
			fmt.Fprintf(os.Stderr, "Failed: %s: %v\n", p.name, err)
			os.Exit(1)
		}
		fmt.Printf("Passed: %s, in %s\n", p.name, time.Since(started).Round(time.Second))
	}
	if len(leftOut) == 0 {
		fmt.Println("Nothing was left out.")
		return
	}
	fmt.Println("Left out:\n  " + strings.Join(leftOut, "\n  "))
	if *requireAll {
		os.Exit(1)
	}
}

func run(target []string) (skipped []string, _ error) {
	cmd := exec.Command("make", append([]string{"--no-print-directory"}, target...)...)
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return nil, err
	}
	return digest(output, os.Stdout), cmd.Wait()
}
