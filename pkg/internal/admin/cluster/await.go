package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

type watcher func(context.Context) (watch.Interface, error)

// awaitChange returns at the first event of any watch. The limit covers a watch that cannot be opened, or has broken.
func awaitChange(ctx context.Context, limit time.Duration, watchers ...watcher) error {
	round, end := context.WithTimeout(ctx, limit)
	defer end()
	for _, open := range watchers {
		go func() {
			w, err := open(round)
			if err != nil {
				return
			}
			defer w.Stop()
			if event, ok := <-w.ResultChan(); ok && event.Type != watch.Error {
				end()
			}
		}()
	}
	<-round.Done()
	return context.Cause(ctx)
}
