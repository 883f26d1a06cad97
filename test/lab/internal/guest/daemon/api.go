package daemon

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

const namespace = "openshift-machine-config-operator"

// errUnreachable marks a failure that says nothing about the node.
var errUnreachable = errors.New("the API server is unavailable")

type object = map[string]any

// api is the little of the Kubernetes API that the daemon uses.
type api struct {
	node, server, token string
	transport           *http.Transport
}

func newAPI(node string) (*api, error) {
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	token, err := os.ReadFile(account + "token")
	if err != nil {
		return nil, err
	}
	ca, err := os.ReadFile(account + "ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &api{
		node:      node,
		server:    "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")),
		token:     string(token),
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
	}, nil
}

func (a *api) open(method, path string, body object, timeout time.Duration) (io.ReadCloser, error) {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, a.server+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := (&http.Client{Transport: a.transport, Timeout: timeout}).Do(request)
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

func (a *api) call(method, path string, body object) ([]byte, error) {
	answer, err := a.open(method, path, body, 30*time.Second)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	data, err := io.ReadAll(answer)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return data, nil
}

func (a *api) annotations() (Annotations, error) {
	data, err := a.call(http.MethodGet, "/api/v1/nodes/"+a.node, nil)
	if err != nil {
		return nil, err
	}
	var node struct {
		Metadata struct{ Annotations Annotations }
	}
	err = json.Unmarshal(data, &node)
	return node.Metadata.Annotations, err
}

func (a *api) annotate(annotations Annotations) error {
	_, err := a.call(http.MethodPatch, "/api/v1/nodes/"+a.node, object{"metadata": object{"annotations": annotations}})
	return err
}

func (a *api) machineConfig(name string) (*ondisk.MachineConfig, error) {
	data, err := a.call(http.MethodGet, "/apis/machineconfiguration.openshift.io/v1/machineconfigs/"+name, nil)
	if err != nil {
		return nil, err
	}
	return ondisk.Parse(data)
}

// event outwaits a restart of the API server, since tests take a missing Event as proof.
func (a *api) event(kind, reason, message string) {
	now := time.Now().UTC().Format(time.RFC3339)
	event := object{
		"metadata":       object{"name": fmt.Sprintf("%s.%x", a.node, time.Now().UnixNano())},
		"involvedObject": object{"kind": "Node", "name": a.node, "namespace": namespace},
		"source":         object{"component": "machineconfigdaemon", "host": a.node},
		"type":           kind, "reason": reason, "message": message,
		"firstTimestamp": now, "lastTimestamp": now, "count": 1,
	}
	for range 30 {
		_, err := a.call(http.MethodPost, "/api/v1/namespaces/"+namespace+"/events", event)
		if err == nil {
			return
		}
		log.Printf("recording %s: %v", reason, err)
		time.Sleep(time.Second)
	}
}

// watchNode signals whenever the Node may have changed.
func (a *api) watchNode() <-chan struct{} {
	changed := make(chan struct{}, 1)
	go func() {
		for ; ; time.Sleep(500 * time.Millisecond) {
			stream, err := a.open(http.MethodGet, "/api/v1/nodes?watch=1&resourceVersion=0&fieldSelector=metadata.name="+a.node, nil, 0)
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
