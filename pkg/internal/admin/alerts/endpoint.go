package alerts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/prometheus/client_golang/api"
)

// Endpoint is a server that is looked for when it is first needed, and again when it refuses the credentials.
type Endpoint struct {
	// find may return a nil transport, which is the system's.
	find   func(context.Context) (address string, _ http.RoundTripper, _ error)
	client api.Client
}

// At is a server that gets no credentials but those in its URL.
func At(address string) *Endpoint {
	return &Endpoint{find: func(context.Context) (string, http.RoundTripper, error) { return address, nil, nil }}
}

// URL implements api.Client. It leaves the server to Do.
func (e *Endpoint) URL(path string, _ map[string]string) *url.URL { return &url.URL{Path: path} }

// Do implements api.Client. An answer that says that it is partial is an error.
func (e *Endpoint) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	mayBeOutdated := e.client != nil
	response, body, err := e.send(ctx, request)
	if err == nil && mayBeOutdated && e.client == nil {
		response, body, err = e.send(ctx, request)
	}
	if err != nil {
		return nil, nil, err
	}
	return response, body, checkWhole(response, body)
}

func (e *Endpoint) send(ctx context.Context, template *http.Request) (*http.Response, []byte, error) {
	if err := e.connect(ctx); err != nil {
		return nil, nil, err
	}
	request := template.Clone(ctx)
	request.URL = e.client.URL(template.URL.Path, nil)
	request.URL.RawQuery = template.URL.RawQuery
	if template.GetBody != nil {
		request.Body, _ = template.GetBody() // it is in memory
	}
	response, body, err := e.client.Do(ctx, request)
	if err != nil || response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		e.client = nil
	}
	return response, body, err
}

func (e *Endpoint) connect(ctx context.Context) error {
	if e.client != nil {
		return nil
	}
	address, transport, err := e.find(ctx)
	if err != nil {
		return err
	}
	// A redirect could lead a token or a password elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	retrying := retryablehttp.NewClient()
	retrying.Logger, retrying.RetryMax, retrying.ErrorHandler = nil, 2, retryablehttp.PassthroughErrorHandler
	retrying.HTTPClient = &http.Client{Transport: transport, CheckRedirect: stay}
	e.client, err = api.NewClient(api.Config{Address: address, Client: &http.Client{Transport: &retryablehttp.RoundTripper{Client: retrying}, CheckRedirect: stay}})
	return err
}

// checkWhole knows the ways of HTTP itself, M3 and VictoriaMetrics. Thanos, Cortex and Mimir use the API's own warnings.
func checkWhole(response *http.Response, body []byte) error {
	var answer struct{ IsPartial bool }
	_ = json.Unmarshal(body, &answer) // the caller judges the rest
	switch limit := response.Header.Get("M3-Results-Limited"); {
	case response.StatusCode == http.StatusPartialContent:
		return errors.New("its answer is partial: " + response.Status)
	case limit != "":
		return fmt.Errorf("its answer is partial: %s", limit)
	case answer.IsPartial:
		return errors.New("its answer is partial, as some of its storage has not answered")
	}
	return nil
}
