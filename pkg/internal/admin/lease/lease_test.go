package lease

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type leases struct {
	sync.Mutex
	records map[string]Record
	writes  int
}

// route is one run's way to the Lease. Requests hang while it is cut.
type route struct {
	*leases
	cut atomic.Bool
}

func (r *route) serve(ctx context.Context, request func() error) error {
	if r.cut.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	r.Lock()
	defer r.Unlock()
	return request()
}

func (r *route) ReadLease(ctx context.Context, name string) (record Record, err error) {
	err = r.serve(ctx, func() error { record = r.records[name]; return nil })
	return record, err
}

func (r *route) WriteLease(ctx context.Context, name string, record Record) error {
	return r.serve(ctx, func() error {
		if record.Version != r.records[name].Version {
			return ErrConflict
		}
		r.writes++
		record.Version = strconv.Itoa(r.writes)
		r.records[name] = record
		return nil
	})
}

func (r *route) RemoveLease(ctx context.Context, name, _ string) error {
	return r.serve(ctx, func() error { delete(r.records, name); return nil })
}

func (r *route) AwaitLease(_ context.Context, _, _ string, limit time.Duration) error {
	time.Sleep(min(limit, time.Second))
	return nil
}

func acquire(name string, store Store, patience time.Duration) (*Lock, error) {
	start, keeper := time.Now(), &Keeper{Store: store, Holder: Holder{Name: name, Dead: func(string) bool { return false }}}
	return keeper.Acquire(context.Background(), "node", func(holder string) error {
		if time.Since(start) > patience {
			return errors.New("held by " + holder)
		}
		return nil
	})
}

func TestALiveHolderKeepsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := &leases{records: map[string]Record{}}
		first, _ := acquire("first", &route{leases: shared}, 0)
		if _, err := acquire("second", &route{leases: shared}, time.Hour); err == nil || err.Error() != "held by first" || first.Held().Err() != nil {
			t.Errorf("the second got %v, and the first %v", err, first.Held().Err())
		}
		first.Release()
		if len(shared.records) > 0 {
			t.Errorf("left behind: %+v", shared.records)
		}
	})
}

func TestAHolderThatIsCutOffStopsWellBeforeAnotherStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := &leases{records: map[string]Record{}}
		cutOff := &route{leases: shared}
		first, _ := acquire("first", cutOff, 0)
		stopped := make(chan time.Time, 1)
		context.AfterFunc(first.Held(), func() { stopped <- time.Now() })
		cutOff.cut.Store(true)
		second, err := acquire("second", &route{leases: shared}, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		defer second.Release()
		if taken := time.Now(); taken.Sub(<-stopped) < 10*time.Second || !errors.Is(context.Cause(first.Held()), ErrLost) {
			t.Errorf("the first stopped too late, or for %v", context.Cause(first.Held()))
		}
		cutOff.cut.Store(false)
		first.Release()
		if record, _ := cutOff.ReadLease(t.Context(), "node"); record.Holder != "second" {
			t.Errorf("the first took away the second's Lease: %+v", record)
		}
	})
}

func TestALeaseAtRestIsKeptForALiveRunAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := &leases{records: map[string]Record{}}
		way := &route{leases: shared}
		first, _ := acquire("first", way, 0)
		first.Rest()
		if _, err := acquire("second", &route{leases: shared}, time.Hour); err == nil {
			t.Fatal("the second took it")
		} else if record, _ := way.ReadLease(t.Context(), "node"); record.Version != "1" {
			t.Errorf("it was renewed: %+v", record)
		} else if first.Wake(); first.Held().Err() != nil || first.age() > 0 {
			t.Errorf("woken, it is %s old and %v", first.age(), first.Held().Err())
		}

		first.Rest()
		way.cut.Store(true)
		second, err := acquire("second", &route{leases: shared}, time.Minute)
		if err != nil {
			t.Fatal(err)
		} else if second.Release(); len(shared.records) > 0 {
			t.Errorf("left behind: %+v", shared.records)
		}
		way.cut.Store(false)
		first.Wake()
		if !errors.Is(context.Cause(first.Held()), ErrLost) {
			t.Error("the first goes on, though another has had the node")
		}
		first.Release()
	})
}

func TestThePulseDoesNotKeepALeaseThatWasLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := &leases{records: map[string]Record{}}
		way := &route{leases: shared}
		finished, _ := acquire("first", way, 0)
		waiting, _ := finished.keeper.Acquire(t.Context(), "another node", nil)
		defer waiting.Release()
		waiting.Rest()
		way.cut.Store(true)
		finished.Release()
		way.cut.Store(false)
		second, err := acquire("second", &route{leases: shared}, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		second.Release()
	})
}

func TestAHolderThatHasSleptDoesNotWaitForItsTimers(t *testing.T) {
	lock, _ := acquire("first", &route{leases: &leases{records: map[string]Record{}}}, 0)
	defer lock.Release()
	lock.renewed.Add(-int64(Duration))
	if err := context.Cause(lock.Held()); !errors.Is(err, ErrLost) {
		t.Errorf("it goes on: %v", err)
	}
}

func TestOnlyAProcessOfThisMachineIsKnownToBeDead(t *testing.T) {
	if processTable() == "" {
		t.Skip("no /proc")
	}
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	us, pid := ThisProcess(), strconv.Itoa(ended.Process.Pid)
	for process, want := range map[string]bool{us.Process: false, processTable() + pid: true, "elsewhere " + pid: false, "": false} {
		if us.Dead(process) != want {
			t.Errorf("%q is dead: %v", process, !want)
		}
	}
}
