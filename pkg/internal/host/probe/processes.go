package probe

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// LookInterval is how often /proc and unit states are looked at, as they cannot be watched.
const LookInterval = 25 * time.Millisecond

// Processes lists those of the host. Any of them may have ended by the time that it is looked at.
func (h *Host) Processes() (procfs.Procs, error) {
	proc, err := procfs.NewFS(h.Path("/proc"))
	if err != nil {
		return nil, err
	}
	return proc.AllProcs()
}

func (h *Host) processes(match func(program string, argv []string) bool) (pids []int) {
	all, _ := h.Processes() // a host with no /proc has none to find
	for _, process := range all {
		if argv, _ := process.CmdLine(); len(argv) > 0 && match(filepath.Base(argv[0]), argv) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

// Descendant is a process, with its name and those of its forebears. A command line could hold a secret.
type Descendant struct {
	PID     int
	lineage []string
}

// Descendants lists what a process has started, generation by generation.
func (h *Host) Descendants(root int) []Descendant {
	children := map[int][]Descendant{}
	all, _ := h.Processes()
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], Descendant{stat.PID, []string{stat.Comm}})
		}
	}
	family := children[root]
	for i := 0; i < len(family); i++ {
		for _, child := range children[family[i].PID] {
			family = append(family, Descendant{child.PID, append(child.lineage, family[i].lineage...)})
		}
	}
	return family
}

// DescribeWork names the innermost process that another is waiting for.
func (h *Host) DescribeWork(root int) string {
	family := h.Descendants(root)
	if len(family) == 0 {
		return fmt.Sprintf("process %d (rhel-upgrade)", root)
	}
	last := family[len(family)-1]
	text := fmt.Sprintf("process %d (%s)", last.PID, last.lineage[0])
	if len(last.lineage) > 1 {
		text += ", under " + strings.Join(last.lineage[1:], ", ")
	}
	return text
}

func (h *Host) runsReplacedProgram(pid int) bool {
	proc, err := procfs.NewFS(h.Path("/proc"))
	if err != nil {
		return false
	}
	process, err := proc.Proc(pid)
	if err != nil {
		return false
	}
	program, _ := process.Executable() // empty for one that has just ended
	return strings.HasSuffix(program, " (deleted)")
}
