package yum

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/packages"
)

// reinstall is how the versions that a host has are asked for. No plan has it, and yum's summary does not count it.
const reinstall hoststate.Action = "reinstall"

// The headings of yum's transaction table that list packages.
var sections = map[string]hoststate.Action{
	"Installing:": hoststate.Install, "Installing for dependencies:": hoststate.Install,
	"Updating:": hoststate.Upgrade, "Updating for dependencies:": hoststate.Upgrade,
	"Downgrading:": hoststate.Downgrade, "Reinstalling:": reinstall,
	"Removing:": hoststate.Erase, "Removing for dependencies:": hoststate.Erase,
}

var summaryCount = regexp.MustCompile(`(?m)^(?:Install|Upgrade|Remove|Downgrade) +(?:(\d+) Packages?)? *(?:\([+ ] *(\d+) Dependent)?`)

// parseTable reads the transaction that yum printed. found is false if there is no table.
func parseTable(output string) (changes []hoststate.Change, found bool, err error) {
	table, summary, found := strings.Cut(output, "\nTransaction Summary\n")
	if !found {
		return nil, false, nil
	}
	var action hoststate.Action
	var replaced []hoststate.Change
	dependency := false
	for _, row := range joinWrapped(table) {
		f := strings.Fields(row)
		switch {
		case !strings.HasPrefix(row, " "):
			action, dependency = sections[row], sections[row] == hoststate.Install && strings.Contains(row, "dependencies")
		case action == "":
		case len(f) == 3 && f[0] == "replacing" && len(changes) > 0:
			dot := max(strings.LastIndex(f[1], "."), 0)
			replaced = append(replaced, hoststate.Change{
				Action: hoststate.Erase, Name: f[1][:dot], Arch: f[1][dot+1:], From: strings.TrimPrefix(f[2], "0:"), ReplacedBy: changes[len(changes)-1].Name,
			})
		case len(f) < 5:
			return nil, true, fmt.Errorf("cannot read this row of the transaction: %q", row)
		case action == hoststate.Erase:
			changes = append(changes, hoststate.Change{Action: action, Name: f[0], Arch: f[1], From: f[2]})
		default:
			changes = append(changes, hoststate.Change{
				Action: action, Name: f[0], Arch: f[1], To: f[2], Repo: f[3], Bytes: parseSize(f[4:]), Dependency: dependency,
			})
		}
	}
	counted := slices.DeleteFunc(slices.Clone(changes), func(c hoststate.Change) bool { return c.Action == reinstall })
	if want := countSummary(summary); want != len(counted) {
		return nil, true, fmt.Errorf("the transaction's summary counts %d packages, but %d could be read from its table", want, len(counted))
	}
	for _, old := range replaced {
		if !slices.ContainsFunc(changes, func(c hoststate.Change) bool { return c.Name == old.Name }) {
			changes = append(changes, old)
		}
	}
	return changes, true, nil
}

// moveOf is what the rows of a table do to a host's packages.
func moveOf(rows []hoststate.Change, installed packages.List) packages.Move {
	move := packages.Move{Before: installed, After: installed, Obsoleted: map[string]string{}, Origins: map[packages.Package]packages.Origin{}}
	for _, row := range rows {
		if row.Action == hoststate.Erase {
			move.After = move.After.Without(packages.List{packages.Outgoing(row)})
			if row.ReplacedBy != "" {
				move.Obsoleted[row.Name] = row.ReplacedBy
			}
			continue
		}
		p := packages.Incoming(row)
		others := installed.Where(p.SameSlot)
		if row.Action != hoststate.Install {
			move.After = move.After.Without(others)
		} else if len(others) > 0 {
			move.SideBySide = append(move.SideBySide, p.Name)
		}
		move.After = move.After.With(packages.List{p})
		move.Origins[p] = packages.Origin{Repo: row.Repo, Bytes: row.Bytes, Dependency: row.Dependency && installed.Version(p.Name) == ""}
	}
	return move
}

// joinWrapped puts back together the rows that were broken to fit 80 columns.
func joinWrapped(table string) []string {
	var rows []string
	for line := range strings.Lines(table) {
		line = strings.TrimRight(line, " \n")
		if strings.HasPrefix(line, "  ") && !strings.HasPrefix(line, "     replacing ") && len(rows) > 0 {
			rows[len(rows)-1] += line
		} else {
			rows = append(rows, line)
		}
	}
	return rows
}

func countSummary(summary string) (total int) {
	for _, match := range summaryCount.FindAllStringSubmatch(summary, -1) {
		direct, _ := strconv.Atoi(match[1])
		dependent, _ := strconv.Atoi(match[2])
		total += direct + dependent
	}
	return total
}

func parseSize(fields []string) int64 {
	size, _ := strconv.ParseFloat(fields[0], 64)
	if len(fields) > 1 {
		size *= map[string]float64{"k": 1 << 10, "M": 1 << 20, "G": 1 << 30}[fields[1]]
	}
	return int64(size)
}
