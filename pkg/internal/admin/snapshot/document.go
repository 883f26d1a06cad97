package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
)

// header is enough of an object or a list to tell what it is.
type header struct {
	APIVersion, Kind string
	FormatVersion    int
	ReadAt           time.Time
	Metadata         struct {
		Name, Namespace string
		Labels          struct {
			App string `json:"k8s-app"`
		}
	}
	Items items
	text  []byte
}

// items keeps a list's text whole, so that its members can be counted before they take any memory.
type items []byte

func (i *items) UnmarshalJSON(text []byte) error {
	*i = text
	return nil
}

func (h header) ofItem() header {
	return header{APIVersion: h.APIVersion, Kind: strings.TrimSuffix(h.Kind, "List")}
}

// nextJSON starts from inherited, because the items of a NodeList need not say what they are. The decoder is reading text.
// Where that is not JSON, the header has no text.
func nextJSON(decoder *json.Decoder, text []byte, inherited header) header {
	h, start := inherited, decoder.InputOffset()
	_ = decoder.Decode(&h) // what does not fit is another kind's, or fails later
	h.text = bytes.TrimLeft(text[start:decoder.InputOffset()], ", \t\r\n")
	if bytes.HasPrefix(h.text, []byte("[")) { // as from: jq .items
		h = header{Items: h.text, text: h.text}
	}
	return h
}

func parseJSON(text []byte, inherited header) header {
	return nextJSON(json.NewDecoder(bytes.NewReader(text)), text, inherited)
}

func (s *files) addDocument(h header, depth int) error {
	s.objects++
	if s.objects > mostObjects {
		return errTooMany
	} else if depth > deepestList || depth > 0 && len(h.Items) > largestInnerList {
		return fmt.Errorf("lists are nested more than %d deep, or one inside another is larger than %d MiB; save it again with oc get -o yaml", deepestList, largestInnerList>>20)
	}
	// oc writes a list's kind after its items.
	if depth == 0 && h.APIVersion != "" && h.Kind == "" && h.Items != nil {
		return errTruncated
	}
	if h.APIVersion == formatAPIVersion && h.FormatVersion != formatVersion {
		return fmt.Errorf("the snapshot has format %d and this rhel-upgrade reads format %d; use the release that saved it, or a newer one", h.FormatVersion, formatVersion)
	}
	if h.APIVersion == formatAPIVersion && h.ReadAt.After(s.readAt) {
		s.readAt = h.ReadAt
	}
	if list := json.NewDecoder(bytes.NewReader(h.Items)); bytes.HasPrefix(h.Items, []byte("[")) {
		for _, _ = list.Token(); list.More(); {
			if err := s.addDocument(nextJSON(list, h.Items, h.ofItem()), depth+1); err != nil {
				return err
			}
		}
	}

	// The group matters: config.openshift.io has a kind Node too.
	i := slices.IndexFunc(kinds, func(k *kind) bool {
		return k.Kind == h.Kind && (h.APIVersion == "" || h.APIVersion == k.GroupVersion().String())
	})
	if i < 0 {
		return nil
	}
	k := kinds[i]
	if k.names != nil && k != operators && !slices.Contains(k.names, h.Metadata.Name) ||
		k == daemonPods && h.Metadata.Labels.App != daemonApp ||
		(k == configMaps || k == daemonPods) && cmp.Or(h.Metadata.Namespace, operatorNamespace) != operatorNamespace {
		return nil
	}
	if len(h.text) > largestObject {
		return errObjectSize
	}
	o := k.empty()
	if err := json.Unmarshal(h.text, o); err != nil {
		return fmt.Errorf("%s %q is malformed: %w", k.Kind, h.Metadata.Name, err)
	}
	return s.keepNewer(k, trim(o))
}

// keepNewer allows for a must-gather, which has some objects twice, read moments apart.
func (s store) keepNewer(k *kind, o object) error {
	kept := s[k][o.GetName()]
	if kept == nil {
		s[k][o.GetName()] = o
		return nil
	}
	older, newer := kept.GetResourceVersion(), o.GetResourceVersion()
	switch order := cmp.Or(len(newer)-len(older), strings.Compare(newer, older)); {
	case order > 0:
		s[k][o.GetName()] = o
	case order == 0 && newer == "" && !equality.Semantic.DeepEqual(kept, o):
		return fmt.Errorf("%s %q appears twice, differently, and no resourceVersion says which is newer; give one snapshot at a time", k.Kind, o.GetName())
	}
	return nil
}
