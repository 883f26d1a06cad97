package nodestate

import (
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func annotated(key, value string) *corev1.Node {
	node := &corev1.Node{}
	node.Annotations = map[string]string{key: value}
	return node
}

// These strings are on Nodes in the field. They must never be edited.
func TestFormat1Opens(t *testing.T) {
	run, err := ReadRun(annotated(RunAnnotation, `{"version":1,"to":"4.18","step":"reboot","ownsCordon":true,"changed":true,"started":"2026-12-25T10:00:00Z"}`))
	if want := (Run{Version: RunVersion, To: 18, Step: "reboot", OwnsCordon: true, Changed: true, Started: time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)}); err != nil || !reflect.DeepEqual(*run, want) {
		t.Error(run, err)
	}
	if armed, err := ReadArmed(annotated(ArmedAnnotation, `{"version":1,"to":"4.10"}`)); err != nil || armed.To != 10 {
		t.Error(armed, err)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for text, cause := range map[string]string{`{"version":3,"to":18}`: "format 3", `{`: "oc annotate"} {
		if _, err := ReadRun(annotated(RunAnnotation, text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
