package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	leaseDuration = 30 * time.Second
	renewInterval = 5 * time.Second
	// processAnnotation lets a run on the holder's own machine see that the holder is dead, without waiting for the expiry.
	processAnnotation = "rhel-upgrade/process"
)

// ErrLeaseLost ends work that another run has taken over.
var ErrLeaseLost = errors.New("another rhel-upgrade has taken over, after this one could not renew its Lease")

var (
	identity = sync.OnceValue(func() string {
		host, _ := os.Hostname()
		return fmt.Sprintf("%s (pid %d, started %s)", host, os.Getpid(), time.Now().UTC().Format("15:04:05.000Z"))
	})
	// processTable names the table in which our pid means something. It is empty where there is no /proc.
	processTable = sync.OnceValue(func() string {
		boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
		namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
		if bootErr != nil || namespaceErr != nil {
			return ""
		}
		return strings.TrimSpace(string(boot)) + " " + namespace + " "
	})
)

// Lock is a Lease that this process holds and renews.
type Lock struct {
	// Held ends with ErrLeaseLost if another run takes the Lease.
	Held    context.Context
	Release func()
}

// Acquire takes a Lease, calling waiting whenever it finds it held. A Lease expires when it has not
// changed for its duration by this machine's clock, so the holder's clock does not matter.
func (c *Client) Acquire(ctx context.Context, name string, waiting func(holder string)) (*Lock, error) {
	leases := c.kube.CoordinationV1().Leases(mcoNamespace)
	name = "rhel-upgrade-" + name
	var seenVersion string
	var seenAt time.Time
	for {
		lease, err := retry(ctx, func(ctx context.Context) (*coordinationv1.Lease, error) {
			lease, err := leases.Get(ctx, name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return leases.Create(ctx, claim(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}}), metav1.CreateOptions{})
			} else if err != nil {
				return nil, err
			}
			if lease.ResourceVersion != seenVersion {
				seenVersion, seenAt = lease.ResourceVersion, time.Now()
			}
			if holderOf(lease) == "" || holderDead(lease) || time.Since(seenAt) >= leaseDuration {
				return leases.Update(ctx, claim(lease), metav1.UpdateOptions{})
			}
			return lease, nil
		})
		if err != nil {
			return nil, fmt.Errorf("take the Lease %s/%s: %w", mcoNamespace, name, err)
		}
		if holderOf(lease) == identity() {
			return c.keep(name), nil
		}
		waiting(holderOf(lease))
		err = awaitChange(ctx, min(renewInterval, leaseDuration-time.Since(seenAt)), func(ctx context.Context) (watch.Interface, error) {
			return leases.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: lease.ResourceVersion})
		})
		if err != nil {
			return nil, err
		}
	}
}

func claim(lease *coordinationv1.Lease) *coordinationv1.Lease {
	lease.Annotations = map[string]string{processAnnotation: processTable() + strconv.Itoa(os.Getpid())}
	lease.Spec.HolderIdentity = new(identity())
	lease.Spec.LeaseDurationSeconds = new(int32(leaseDuration.Seconds()))
	lease.Spec.RenewTime = new(metav1.NowMicro())
	return lease
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

func holderDead(lease *coordinationv1.Lease) bool {
	number, local := strings.CutPrefix(lease.Annotations[processAnnotation], processTable())
	pid, err := strconv.Atoi(number)
	return processTable() != "" && local && err == nil && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func (c *Client) keep(name string) *Lock {
	leases := c.kube.CoordinationV1().Leases(mcoNamespace)
	held, end := context.WithCancelCause(context.Background())
	ifOurs := func(act func(context.Context, *coordinationv1.Lease) error) {
		ctx, cancel := context.WithTimeout(context.Background(), renewInterval)
		defer cancel()
		lease, err := leases.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && holderOf(lease) != identity() {
			end(ErrLeaseLost)
		} else if err == nil {
			_ = act(ctx, lease) // a missed renewal is tried again, and a missed removal expires
		}
	}
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(renewInterval):
			}
			ifOurs(func(ctx context.Context, lease *coordinationv1.Lease) error {
				_, err := leases.Update(ctx, claim(lease), metav1.UpdateOptions{})
				return err
			})
		}
	})
	return &Lock{Held: held, Release: sync.OnceFunc(func() {
		end(nil)
		renewing.Wait()
		ifOurs(func(ctx context.Context, lease *coordinationv1.Lease) error {
			return leases.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion}})
		})
	})}
}
