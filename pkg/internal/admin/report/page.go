package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"rhel-upgrade/pkg/internal/common/layout"
)

// View is how much of a report to show.
type View struct {
	// Columns is the terminal's width. It is 0 for a pipe, whose reader may count on every column of a table.
	Columns int
	// Wide asks for all that there is, fit or not.
	Wide bool
}

// longestLine is for prose, which gets hard to read beyond it.
const longestLine = 110

// page is a screen that is being put together.
type page struct {
	bytes.Buffer
	View
}

// prose wraps a text. Its later lines are indented.
func (p *page) prose(text string) { p.hang("", "  ", text) }

// hang wraps a text behind a label, with another before each of its later lines.
func (p *page) hang(first, later, text string) {
	width := min(cmp.Or(p.Columns, longestLine), longestLine)
	for _, line := range layout.Wrap(text, width-max(len(first), len(later))) {
		fmt.Fprintln(p, first+line)
		first = later
	}
}

// table leaves out as many of the spare columns as it takes to fit, in their order.
func (p *page) table(rows [][]string, spare ...string) {
	if len(rows) < 2 {
		return
	}
	for _, heading := range spare {
		if p.fits(rows) {
			break
		}
		column := slices.Index(rows[0], heading)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	layout.Table(&p.Buffer, rows)
}

func (p *page) fits(rows [][]string) bool {
	if p.Wide || p.Columns == 0 {
		return true
	}
	var trial bytes.Buffer
	layout.Table(&trial, rows)
	tooLong := func(line string) bool { return utf8.RuneCountInString(line) > p.Columns }
	return !slices.ContainsFunc(strings.Split(trial.String(), "\n"), tooLong)
}
