package store

import "os"

const (
	keptFile = "rollback.json"
	// earlierDir has the files of the kept set and of each staged set's Undo, so that one becomes the other without a copy.
	// The copies of edited config files are there too.
	earlierDir = "rollback"
)

// Kept returns the set that undoes the last upgrade, or nil.
func (s Store) Kept() (*Set, error) { return s.loadSet(s.path(keptFile), true) }

// Keep replaces that set. Nil discards it.
func (s Store) Keep(set *Set) (err error) {
	if set == nil {
		err = os.RemoveAll(s.path(keptFile))
	} else {
		set.Version = setVersion
		err = s.save(s.path(keptFile), set)
	}
	if err != nil {
		return err
	}
	return s.pruneEarlier()
}

// EditsDir is where the copies of edited config files go. They last as long as a set names them.
func (s Store) EditsDir() string { return s.path(earlierDir) }

// pruneEarlier leaves everything while any set that may need a file is unreadable.
func (s Store) pruneEarlier() error {
	var wanted []string
	kept, err := s.Kept()
	if err != nil {
		return nil
	} else if kept != nil {
		wanted = kept.paths()
	}
	for _, to := range s.Staged() {
		set, err := s.loadSet(s.setFile(to), false)
		if err != nil {
			return nil
		} else if set == nil {
			continue
		}
		wanted = append(wanted, set.paths()...)
		if set.Undo != nil {
			wanted = append(wanted, set.Undo.paths()...)
		}
	}
	return prune(s.path(earlierDir, "*"), wanted)
}
