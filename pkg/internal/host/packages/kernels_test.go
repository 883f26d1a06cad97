package packages

import "testing"

func TestTheNewKernelIsNamedAsTheRunningOneIs(t *testing.T) {
	installed := List{{"kernel", "x86_64", "6.1.0-5"}, {"kernel", "x86_64", "6.1.0-58"}, {"kernel", "x86_64", "6.1.0-59"}}
	for running, want := range map[string]string{
		"6.1.0-58.x86_64":       "6.1.0-59.x86_64",
		"6.1.0-58.x86_64+debug": "6.1.0-59.x86_64+debug",
		"6.1.0-58-site":         "6.1.0-59-site",
		"6.1.0-57.x86_64":       "6.1.0-59.x86_64",
	} {
		if got, parts := installed.NewestKernel(running); got != want || len(parts) != 1 {
			t.Errorf("after %s comes %s, with %v; want %s", running, got, parts, want)
		}
	}
}
