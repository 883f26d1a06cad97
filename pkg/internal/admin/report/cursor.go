package report

import (
	"fmt"
	"strings"
)

// tmux takes an erase from the top left corner for a clear, and copies the screen to its scrollback. These never send one.

const (
	eraseLine  = "\x1b[K"
	eraseBelow = "\x1b[J"
)

// eraseLastLines takes back the lines that were just written.
func eraseLastLines(count int) string {
	if count == 0 {
		return ""
	}
	const right = "\x1b[C"
	return fmt.Sprintf("\r\x1b[%dA", count) + right + eraseBelow + "\r" + eraseLine
}

// Repaint puts a screen in the place of the one before. Of one that is too tall it keeps the end, which has the verdict.
func Repaint(screen string, rows int, first bool) string {
	const home, clearAll = "\x1b[H", "\x1b[2J"
	lines := strings.SplitAfter(screen, "\n")
	lines = lines[max(len(lines)-rows, 0):]
	start := home
	if first {
		start += clearAll
	}
	return start + eraseLine + strings.Join(lines, eraseLine) + eraseBelow
}
