// Package guest holds the source of the programs that run inside nodes.
//
// They use only the standard library and are built from this copy, so that they stay
// small and the cache changes only when they do.
package guest

import "embed"

// ImportPath is where Source lives.
const ImportPath = "rhel-upgrade/test/lab/internal/guest"

// Source is the programs and their packages.
//
//go:embed crio daemon mcd ondisk pause
var Source embed.FS
