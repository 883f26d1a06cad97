package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

const (
	historyFile = "history.jsonl"
	// Each line has its own, as releases take turns at one file.
	historyVersion = 1
)

type historyLine struct {
	Version int `json:"version"`
	agent.Entry
}

// Record adds an entry to the history, by the host's own clock.
func (s Store) Record(entry agent.Entry) error {
	entry.ID, entry.Time = cmp.Or(entry.ID, rand.Text()), Now()
	return s.Append(entry)
}

// AddToLastRollback completes its entry with what the boot that followed has done.
func (s Store) AddToLastRollback(changes []hoststate.Change) error {
	history, err := s.History(time.Time{})
	if err != nil {
		return err
	}
	for _, entry := range slices.Backward(history.Entries) {
		if entry.Command == "rollback" && entry.Outcome != string(hoststate.GaveUp) {
			return s.Record(agent.Entry{ID: entry.ID, Changes: changes})
		}
	}
	return errors.New("it has no entry for the rollback")
}

// Append adds a line to the history, which is never written in any other way.
func (s Store) Append(entry agent.Entry) error {
	line, err := json.Marshal(historyLine{historyVersion, entry})
	if err = errors.Join(err, os.MkdirAll(s.path(), 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(s.path(historyFile), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if size, _ := file.Seek(0, io.SeekEnd); size > 0 {
		_, err = file.ReadAt(last, size-1)
	}
	if last[0] != '\n' { // a torn line must not take this one with it
		line = append([]byte{'\n'}, line...)
	}
	_, writeErr := file.Write(append(line, '\n'))
	return errors.Join(err, writeErr, file.Sync(), file.Close(), Sync(s.path()))
}

// History puts together the entries that began at or after a time.
func (s Store) History(since time.Time) (*agent.History, error) {
	history := &agent.History{Entries: []agent.Entry{}}
	file, err := os.Open(s.path(historyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return history, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	places := map[string]int{}
	for lines, number := bufio.NewReader(file), 1; err == nil; number++ {
		var text []byte
		if text, err = lines.ReadBytes('\n'); len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		var line historyLine
		damage := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &line)
		warn := func(why string) {
			history.Warnings = append(history.Warnings, fmt.Sprintf("line %d of %s is left out: %s", number, s.path(historyFile), why))
		}
		switch place, begun := places[line.ID]; {
		case line.Version > historyVersion:
			warn(fmt.Sprintf("it has format %d, which takes a newer rhel-upgrade", line.Version))
		case damage != nil || line.Version < 1 || line.ID == "":
			warn("it is damaged")
		case begun:
			history.Entries[place].Absorb(line.Entry)
		default:
			places[line.ID], history.Entries = len(history.Entries), append(history.Entries, line.Entry)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	history.Entries = slices.DeleteFunc(history.Entries, func(e agent.Entry) bool { return e.Time.Before(since) })
	return history, nil
}

// recentUpgrades is how many of a host's last say how long the next will take.
const recentUpgrades = 5

// UsualTimeOutOfService is the median of those that have drained the node and gone well, in seconds. It is zero if none has.
func (s Store) UsualTimeOutOfService() float64 {
	history, err := s.History(time.Time{})
	if err != nil {
		return 0
	}
	var times []float64
	for _, entry := range history.Entries {
		if entry.Outcome == string(noderesult.Upgraded) && entry.OutOfServiceSeconds > 0 {
			times = append(times, entry.OutOfServiceSeconds)
		}
	}
	return lists.Median(times[max(0, len(times)-recentUpgrades):])
}
