package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

var poolCost = regexp.MustCompile(`(\d+) nodes: ([\d.]+) s, ([\d.]+) requests each`)

// measureSchedule has the simulation upgrade a small pool and a large one.
func measureSchedule() {
	log := output(exec.Command("go", "test", "-v", "-count", fmt.Sprint(*runs), "-run", "TestTheCostOfANode", "./pkg/internal/suites/simulation", "-pool", "2000"))
	for _, match := range poolCost.FindAllStringSubmatch(log, -1) {
		names := map[string][2]string{"200": {smallPoolTime, smallPoolCalls}, "2000": {largePoolTime, largePoolCalls}}[match[1]]
		for i, name := range names {
			results.add(name, must(strconv.ParseFloat(match[2+i], 64)))
		}
	}
}
