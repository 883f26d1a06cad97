package cmdline

import (
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

func SinceFlag() cli.Flag {
	return &cli.StringFlag{Name: "since", Usage: "leave out what began before `TIME`: 2031-01-25, 2031-01-25T04:30:00Z, 30d or 12h"}
}

func Since(c *cli.Context, now time.Time) (time.Time, error) {
	text := c.String("since")
	number, inDays := strings.CutSuffix(text, "d")
	if !c.IsSet("since") {
		return time.Time{}, nil
	} else if days, err := strconv.ParseUint(number, 10, 16); err == nil && inDays {
		return now.AddDate(0, 0, -int(days)), nil
	} else if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), nil
	} else if at, ok := ParseMoment(text, now.Location(), time.DateOnly); ok {
		return at, nil
	}
	return now, Usage("--since takes a time such as 2031-01-25, 2031-01-25T04:30:00Z, 30d or 12h, not %q", text)
}

func ParseMoment(text string, zone *time.Location, otherLayouts ...string) (time.Time, bool) {
	for _, layout := range append(otherLayouts, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04", "2006-01-02 15:04") {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
