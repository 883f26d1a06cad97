package store

import "os"

const (
	keptFile = "rollback.json"
	// earlierDir has the files of the kept set and of each staged set's Undo, so that one becomes the other without a copy.
	earlierDir = "rollback"
)

// Kept returns the set that undoes the last upgrade, or nil.
func (s Store) Kept() (*Set, error) { return load[Set](s.path(keptFile)) }

// Keep replaces that set. Nil discards it.
func (s Store) Keep(set *Set) (err error) {
	if set == nil {
		err = os.RemoveAll(s.path(keptFile))
	} else {
		set.Version = formatVersion
		err = s.save(s.path(keptFile), set)
	}
	if err != nil {
		return err
	}
	return s.pruneEarlier()
}

// pruneEarlier leaves everything while any set that may need a file is unreadable.
func (s Store) pruneEarlier() error {
	var wanted []File
	kept, err := s.Kept()
	if err != nil {
		return nil
	} else if kept != nil {
		wanted = kept.Files
	}
	for _, to := range s.Staged() {
		if set, err := s.Set(to); err != nil {
			return nil
		} else if set != nil && set.Undo != nil {
			wanted = append(wanted, set.Undo.Files...)
		}
	}
	return prune(s.path(earlierDir), wanted)
}
