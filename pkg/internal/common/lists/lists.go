// Package lists has what slices lacks.
package lists

import "slices"

// Union is the first list, and then what only the second has. Neither is changed.
func Union[T comparable](first []T, second ...T) []T {
	union := slices.Clone(first)
	for _, item := range second {
		if !slices.Contains(union, item) {
			union = append(union, item)
		}
	}
	return union
}

// Median is zero for no values, and the greater of the middle two for an even number.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
