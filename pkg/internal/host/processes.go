package host

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// /proc and unit states cannot be watched, so they are looked at this often.
const lookInterval = 25 * time.Millisecond

var processStat = regexp.MustCompile(`(?s)^\d+ \((.*)\) \S (\d+) `)

func (h *Host) pids() (pids []int) {
	entries, _ := os.ReadDir(h.path("/proc"))
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (h *Host) processes(match func(program string, argv []string) bool) []int {
	return slices.DeleteFunc(h.pids(), func(pid int) bool {
		argv := strings.Split(h.read(fmt.Sprintf("/proc/%d/cmdline", pid)), "\x00")
		return !match(filepath.Base(argv[0]), argv)
	})
}

// descendant is a process, with its name and those of its forebears. A command line could hold a secret.
type descendant struct {
	pid     int
	lineage []string
}

// descendants lists what a process has started, generation by generation.
func (h *Host) descendants(root int) []descendant {
	children := map[int][]descendant{}
	for _, pid := range h.pids() {
		if stat := processStat.FindStringSubmatch(h.read(fmt.Sprintf("/proc/%d/stat", pid))); stat != nil {
			parent, _ := strconv.Atoi(stat[2])
			children[parent] = append(children[parent], descendant{pid, []string{stat[1]}})
		}
	}
	family := children[root]
	for i := 0; i < len(family); i++ {
		for _, child := range children[family[i].pid] {
			family = append(family, descendant{child.pid, append(child.lineage, family[i].lineage...)})
		}
	}
	return family
}

// describeWork names the innermost process that another is waiting for.
func (h *Host) describeWork(root int) string {
	family := h.descendants(root)
	if len(family) == 0 {
		return fmt.Sprintf("process %d (rhel-upgrade)", root)
	}
	last := family[len(family)-1]
	text := fmt.Sprintf("process %d (%s)", last.pid, last.lineage[0])
	if len(last.lineage) > 1 {
		text += ", under " + strings.Join(last.lineage[1:], ", ")
	}
	return text
}
