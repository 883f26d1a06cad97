package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/redact"
)

// Handler does one request. ErrLost ends the conversation with no answer.
type Handler func(ctx context.Context, request Request, progress func(string)) (any, error)

// Serve answers requests until the input ends, which also cancels the request at hand.
func Serve(ctx context.Context, in io.Reader, out io.Writer, handle Handler) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	requests := make(chan Request)
	go func() {
		defer close(requests)
		for decoder := json.NewDecoder(in); ; {
			var request Request
			if err := decoder.Decode(&request); err != nil || request.Op == "" {
				cancel(cmp.Or(err, io.EOF))
				return
			}
			requests <- request
		}
	}()

	var writing sync.Mutex
	send := func(e event) {
		writing.Lock()
		defer writing.Unlock()
		if err := json.NewEncoder(out).Encode(e); err != nil {
			cancel(err)
		}
	}
	fmt.Fprintf(out, "\n%s\n", Greeting)
	for request := range requests {
		var answer event
		result, err := handle(ctx, request, func(text string) { send(event{Progress: redact.String(text)}) })
		if errors.Is(err, ErrLost) {
			return nil
		} else if err == nil {
			answer.Result, err = json.Marshal(result)
		}
		if err != nil {
			answer.Problem = problem.From(err)
		}
		send(answer)
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
