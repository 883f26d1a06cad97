package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
)

func TestAnEvictionCannotHitANamesakeOnAnotherNode(t *testing.T) {
	var got policyv1.Eviction
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _ = json.NewDecoder(r.Body).Decode(&got) }))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0", Namespace: "shop", UID: "first"}}
	if refusal, err := client.evict(t.Context(), policyv1.SchemeGroupVersion, pod); refusal != "" || err != nil {
		t.Fatal(refusal, err)
	}
	if got.Name != "db-0" || *got.DeleteOptions.Preconditions.UID != "first" {
		t.Errorf("%+v", got)
	}
}

func TestACordonThatSomebodyLiftedAndSetAgainIsTheirs(t *testing.T) {
	for manager, want := range map[string]bool{fieldManager: true, "oc": false} {
		node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}
		node.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:unschedulable":{}}}`)}}
		if ownsCordon(node) != want {
			t.Errorf("set by %s: ours is %v", manager, !want)
		}
	}
}

func TestOnlyARefusalThatCannotPassEndsTheDrain(t *testing.T) {
	for status, waits := range map[string]bool{
		`"code":403,"reason":"Forbidden","details":{"kind":"poddisruptionbudget"}`:                 true,
		`"code":403,"reason":"Forbidden","details":{"causes":[{"reason":"NamespaceTerminating"}]}`: true,
		`"code":429,"reason":"TooManyRequests"`:                                                    true, `"code":409,"reason":"Conflict"`: true, `"code":504,"reason":"Timeout"`: true, `"code":500`: true,
		`"code":403,"reason":"Forbidden","details":{"kind":"pods"}`: false, `"code":400`: false,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			code, _ := strconv.Atoi(status[7:10])
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(code)
			fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","message":"its words",%s}`, status)
		}))
		client, _ := New(&rest.Config{Host: server.URL})
		refusal, err := client.evict(t.Context(), policyv1.SchemeGroupVersion, *readyPod())
		server.Close()
		if (err == nil) != waits || !strings.Contains(fmt.Sprint(refusal, err), "its words") {
			t.Errorf("%s: %q, %v", status, refusal, err)
		}
	}
}

func TestARefusedDrainIsNotWokenByTheBudgetsOfOtherNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kind := policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
		api := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{kind: "PodDisruptionBudgetList"})
		events := watch.NewFake()
		defer events.Stop()
		api.PrependWatchReactor("*", clienttesting.DefaultWatchReactor(events, nil))
		client := &Client{dynamic: api}
		client.policy.Store(&policyv1.SchemeGroupVersion)
		for namespace, want := range map[string]time.Duration{"other": drainLookInterval, "shop": time.Second} {
			round := drainRound{refused: true, pods: []corev1.Pod{*readyPod()}}
			round.budgets, round.budgetsChanged, _ = client.watchedBudgets(t.Context(), round.pods)
			time.AfterFunc(time.Second, func() {
				events.Add(&unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": "web", "namespace": namespace}}})
			})
			start := time.Now()
			if err := client.awaitNews(t.Context(), round); err != nil || time.Since(start) != want {
				t.Errorf("after a change in %s: %s, %v", namespace, time.Since(start), err)
			}
		}
	})
}
