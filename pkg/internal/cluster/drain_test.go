package cluster

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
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

// An eviction uses up the allowance at once, and the count of healthy pods follows later.
func TestABudgetThatHasJustBeenUsedIsNotHopeless(t *testing.T) {
	for desired, want := range map[int32]bool{3: false, 4: true} {
		if got := needsEveryPod(policyv1.PodDisruptionBudgetStatus{ExpectedPods: 4, CurrentHealthy: 4, DesiredHealthy: desired}); got != want {
			t.Errorf("with %d of 4 desired: %v", desired, got)
		}
	}
}
