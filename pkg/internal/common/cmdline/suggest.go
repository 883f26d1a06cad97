package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// Suggest offers the choice that a word is likeliest to be a slip for, if any is near.
func Suggest(word, prefix string, choices []string) string {
	best, nearest := "", 0.82
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		if likeness := smetrics.JaroWinkler(strings.ToLower(word), choice, 0.7, 4); likeness > nearest && len(choice) > 1 {
			best, nearest = choice, likeness
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %s%s?", prefix, best)
}
