package agent

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ErrLost means that the conversation broke off, and the request may or may not have been done.
var ErrLost = errors.New("lost the connection to the host")

// Client is the admin's end of a conversation. It takes one request at a time.
type Client struct {
	Events   *bufio.Reader
	Requests io.Writer
	// Hangup ends the conversation at once, and Leave after the host has tidied up.
	Hangup func()
	Leave  func()
}

// Close leaves, if the conversation is still going.
func (c *Client) Close() { c.Leave() }

// Call sends a request and decodes its result. Cancelling it hangs up.
func (c *Client) Call(ctx context.Context, request Request, result any, progress func(string)) error {
	defer context.AfterFunc(ctx, c.Hangup)()
	if err := json.NewEncoder(c.Requests).Encode(request); err != nil {
		return fmt.Errorf("%w: %w", ErrLost, err)
	}
	var stray []byte
	for {
		line, err := c.Events.ReadBytes('\n')
		if err != nil && len(stray) > 0 {
			return fmt.Errorf("%w after it said: %.300s", ErrLost, stray)
		} else if err != nil {
			return ErrLost
		}
		var e event
		switch {
		case json.Unmarshal(line, &e) != nil: // a broadcast on the terminal, or a crash
			if len(stray) == 0 {
				stray = bytes.TrimSpace(line)
			}
		case e.Problem != nil:
			return e.Problem
		case e.Result == nil:
			progress(e.Progress)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(e.Result, result)
		}
	}
}
