package cluster

import (
	"net/http"
	"sync/atomic"
	"time"
)

// serverClock is the API server's, to within a second. Ours may be off.
type serverClock struct{ ahead atomic.Int64 }

func (c *serverClock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// setBy has it follow the time that the server gives in each answer.
func (c *serverClock) setBy(next http.RoundTripper) http.RoundTripper { return dated{next, c} }

type dated struct {
	next  http.RoundTripper
	clock *serverClock
}

func (d dated) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if at, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		d.clock.ahead.Store(int64(time.Until(at)))
	}
	return response, nil
}
