package daemon

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"time"
)

const namespace = "openshift-machine-config-operator"

// errUnreachable marks a failure that says nothing about the node.
var errUnreachable = errors.New("the API server is unavailable")

type object = map[string]any

// client is the little of the Kubernetes API that the daemon uses, under one identity.
type client struct {
	server, token string
	transport     *http.Transport
}

// api reads as the pod's service account, and writes as the kubelet.
type api struct {
	node           string
	reader, writer client
}

var serverLine = regexp.MustCompile(`server: (\S+)`)

func newAPI(node string) (*api, error) {
	kubeconfig, err := os.ReadFile("/etc/kubernetes/kubeconfig")
	server := serverLine.FindStringSubmatch(string(kubeconfig))
	if server == nil {
		return nil, fmt.Errorf("failed to load kubelet kubeconfig: %w", err)
	}
	const account = "/run/secrets/kubernetes.io/serviceaccount/"
	token, tokenErr := os.ReadFile(account + "token")
	ca, caErr := os.ReadFile(account + "ca.crt")
	kubelet, kubeletErr := tls.LoadX509KeyPair("/etc/kubernetes/kubelet.pem", "/etc/kubernetes/kubelet.pem")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &api{
		node:   node,
		reader: client{server[1], string(token), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}},
		writer: client{server[1], "", &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{kubelet}}}},
	}, errors.Join(tokenErr, caErr, kubeletErr)
}

func (c client) open(method, path string, body object, timeout time.Duration) (io.ReadCloser, error) {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, c.server+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := (&http.Client{Transport: c.transport, Timeout: timeout}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	if response.StatusCode < 300 {
		return response.Body, nil
	}
	defer response.Body.Close()
	// A missing object comes with a message; a server that is starting has no such path yet.
	var status struct{ Message string }
	if json.NewDecoder(response.Body).Decode(&status) == nil && response.StatusCode == http.StatusNotFound {
		return nil, errors.New(status.Message)
	}
	return nil, fmt.Errorf("%w: %s %s", errUnreachable, response.Status, status.Message)
}

func (c client) call(method, path string, body object, into any) error {
	answer, err := c.open(method, path, body, 30*time.Second)
	if err != nil {
		return err
	}
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(into); err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return nil
}

func (a *api) get(path string, into any) error { return a.reader.call(http.MethodGet, path, nil, into) }

func (a *api) annotations() (Annotations, error) {
	var node struct {
		Metadata struct{ Annotations Annotations }
	}
	err := a.get("/api/v1/nodes/"+a.node, &node)
	return node.Metadata.Annotations, err
}

func (a *api) annotate(annotations Annotations) error {
	return a.writer.call(http.MethodPatch, "/api/v1/nodes/"+a.node, object{"metadata": object{"annotations": annotations}}, &object{})
}

// event outwaits a restart of the API server, since tests take a missing Event as proof.
func (a *api) event(kind, reason, format string, args ...any) {
	now := time.Now().UTC().Format(time.RFC3339)
	event := object{
		"metadata":       object{"name": fmt.Sprintf("%s.%x", a.node, time.Now().UnixNano())},
		"involvedObject": object{"kind": "Node", "name": a.node, "namespace": namespace},
		"source":         object{"component": "machineconfigdaemon", "host": a.node},
		"type":           kind, "reason": reason, "message": fmt.Sprintf(format, args...),
		"firstTimestamp": now, "lastTimestamp": now, "count": 1,
	}
	for range 30 {
		err := a.writer.call(http.MethodPost, "/api/v1/namespaces/"+namespace+"/events", event, &object{})
		if err == nil {
			return
		}
		logf("recording %s: %v", reason, err)
		time.Sleep(time.Second)
	}
}

// watch signals whenever the object of that name in a collection may have changed.
func (a *api) watch(collection, name string) <-chan struct{} {
	changed := make(chan struct{}, 1)
	go func() {
		for ; ; time.Sleep(500 * time.Millisecond) {
			stream, err := a.reader.open(http.MethodGet, collection+"?watch=1&resourceVersion=0&fieldSelector=metadata.name="+name, nil, 0)
			if err != nil {
				continue
			}
			for events := json.NewDecoder(stream); events.Decode(new(json.RawMessage)) == nil; {
				select {
				case changed <- struct{}{}:
				default:
				}
			}
			_ = stream.Close()
		}
	}()
	return changed
}
