package snapshot

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// apiServer speaks get, paged list and watch for the kinds of a snapshot.
type apiServer struct {
	*httptest.Server
	sync.Mutex
	objects store
	// history[i] made resource version i+1.
	history  []change
	requests []string
	// refuse gives a status code to fail "VERB RESOURCE" with, or 0.
	refuse func(request string) int
}

type change struct {
	kind   *kind
	event  string
	object object
}

func serve(t *testing.T, name string) (*apiServer, *Live) {
	s := &apiServer{objects: newStore(), refuse: func(string) int { return 0 }}
	if err := (&files{store: s.objects}).addText(must(os.ReadFile(cases + name + ".yaml"))); err != nil {
		t.Fatal(err)
	}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.stop)
	return s, must(NewLive(&rest.Config{Host: s.URL}))
}

func (s *apiServer) stop() { _ = s.Config.Close() }

func (s *apiServer) start() {
	listener := must(net.Listen("tcp", strings.TrimPrefix(s.URL, "http://")))
	s.Server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: s}}
	s.Start()
}

func (s *apiServer) refuseWith(refuse func(string) int) {
	s.Lock()
	defer s.Unlock()
	s.refuse = refuse
}

func (s *apiServer) count(prefix string) (n int) {
	s.Lock()
	defer s.Unlock()
	for _, request := range s.requests {
		if strings.HasPrefix(request, prefix) {
			n++
		}
	}
	return n
}

// edit with an empty event changes an object behind the watches' back.
func edit[T object](s *apiServer, k *kind, name, event string, mutate func(T)) {
	s.Lock()
	defer s.Unlock()
	o := s.objects[k][name].DeepCopyObject().(T)
	mutate(o)
	o.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	s.objects[k][o.GetName()] = o
	if event == "DELETED" {
		delete(s.objects[k], name)
	}
	s.history = append(s.history, change{k, event, o})
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	k := kinds[slices.IndexFunc(kinds, func(k *kind) bool { return strings.Contains(r.URL.Path+"/", "/"+k.resource+"/") })]
	_, name, _ := strings.Cut(r.URL.Path, k.resource+"/")
	partial := strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata")
	verb := "list"
	if name != "" {
		verb = "get"
	} else if r.FormValue("watch") == "true" {
		verb = "watch"
	}
	request := verb + " " + k.resource

	s.Lock()
	s.requests = append(s.requests, fmt.Sprintf("%s %s partial=%v", request, name, partial))
	code, objects, version := s.refuse(request), maps.Clone(s.objects[k]), len(s.history)
	s.Unlock()
	if code == 0 && verb == "get" && objects[name] == nil {
		code = http.StatusNotFound
	}

	w.Header().Set("Content-Type", "application/json")
	switch {
	case code != 0:
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": http.StatusText(code)})
	case verb == "get":
		_ = json.NewEncoder(w).Encode(wire(k, objects[name], partial))
	case verb == "watch":
		s.watch(w, r, k, partial)
	default:
		list(w, r, k, objects, version, partial)
	}
}

func wire(k *kind, o object, partial bool) any {
	if partial {
		return map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": must(runtime.DefaultUnstructuredConverter.ToUnstructured(o))["metadata"]}
	}
	typed := o.DeepCopyObject()
	typed.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	return typed
}

func selected(r *http.Request, name string) bool {
	return r.FormValue("fieldSelector") == "" || r.FormValue("fieldSelector") == "metadata.name="+name
}

func list(w http.ResponseWriter, r *http.Request, k *kind, objects map[string]object, version int, partial bool) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(objects)), func(name string) bool { return !selected(r, name) || name <= r.FormValue("continue") })
	next := ""
	if limit, _ := strconv.Atoi(r.FormValue("limit")); limit > 0 && len(names) > limit {
		names, next = names[:limit], names[limit-1]
	}
	if k == nodes && strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
		page := &corev1.NodeList{}
		page.APIVersion, page.Kind, page.ResourceVersion, page.Continue = "v1", "NodeList", strconv.Itoa(version), next
		for _, name := range names {
			page.Items = append(page.Items, *objects[name].(*corev1.Node))
		}
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		_ = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(page, w)
		return
	}
	if k == nodes {
		http.Error(w, "nodes are to be listed in protobuf", http.StatusNotFound)
		return
	}
	items := []any{}
	for _, name := range names {
		items = append(items, wire(k, objects[name], partial))
	}
	page := map[string]any{"apiVersion": k.GroupVersion().String(), "kind": k.Kind + "List", "items": items,
		"metadata": map[string]any{"resourceVersion": strconv.Itoa(version), "continue": next}}
	if partial {
		page["apiVersion"], page["kind"] = "meta.k8s.io/v1", "PartialObjectMetadataList"
	}
	_ = json.NewEncoder(w).Encode(page)
}

func (s *apiServer) watch(w http.ResponseWriter, r *http.Request, k *kind, partial bool) {
	seen := must(strconv.Atoi(r.FormValue("resourceVersion")))
	for r.Context().Err() == nil {
		s.Lock()
		changes := s.history[seen:]
		s.Unlock()
		seen += len(changes)
		for _, c := range changes {
			switch {
			case c.kind != k || c.event == "" || !selected(r, c.object.GetName()):
			case c.event == "ERROR":
				_, _ = fmt.Fprintln(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
				return
			default:
				_ = json.NewEncoder(w).Encode(map[string]any{"type": c.event, "object": wire(k, c.object, partial)})
			}
			if c.kind == k && c.event == "BOOKMARK" {
				return // as a server does when a watch times out
			}
		}
		w.(http.Flusher).Flush()
		time.Sleep(2 * time.Millisecond)
	}
}
