package login

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// EndsWithin says when the token ends, if it is known to within that time and the kubeconfig has no better one. Otherwise it is zero.
func (l *Login) EndsWithin(ctx context.Context, needed time.Duration) time.Time {
	willDo := func(end time.Time) bool { return end.IsZero() || time.Until(end) >= needed }
	if willDo(l.ends(ctx)) {
		return time.Time{}
	}
	l.mu.Lock()
	l.reload()
	l.mu.Unlock()
	if end := l.ends(ctx); !willDo(end) {
		return end
	}
	return time.Time{}
}

// ends is zero if that is not known, or if something renews the token.
func (l *Login) ends(ctx context.Context) time.Time {
	token := fixedToken(l.Kubeconfig())
	if secret, isOAuth := strings.CutPrefix(token, oauthPrefix); isOAuth {
		return l.endOfOAuthToken(ctx, secret)
	}
	return endOfJWT(token)
}

func fixedToken(config *rest.Config) string {
	hasCertificate := config.CertFile != "" || config.CertData != nil
	switch provider := config.AuthProvider; {
	case hasCertificate, config.BearerTokenFile != "": // the kubelet renews a pod's
		return ""
	case provider != nil && provider.Config["refresh-token"] == "":
		return provider.Config["id-token"]
	}
	return config.BearerToken
}

// endOfJWT needs no signature, as the token is our own.
func endOfJWT(token string) (end time.Time) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return end
	}
	var claims struct{ Exp float64 }
	if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp == 0 {
		return end
	}
	return time.Unix(int64(claims.Exp), 0)
}

// oauthPrefix begins the tokens that oc login gets, and the names under which OpenShift shows them to their user.
const oauthPrefix = "sha256~"

var ownTokens = schema.GroupVersionResource{Group: "oauth.openshift.io", Version: "v1", Resource: "useroauthaccesstokens"}

func (l *Login) endOfOAuthToken(ctx context.Context, secret string) (end time.Time) {
	hash := sha256.Sum256([]byte(secret))
	name := oauthPrefix + base64.RawURLEncoding.EncodeToString(hash[:])
	if known, asked := l.knownEnds.Load(name); asked {
		return known.(time.Time)
	}
	client, err := dynamic.NewForConfig(l.ClientConfig())
	if err != nil {
		return end
	}
	ctx, cancel := context.WithTimeout(ctx, quietFor)
	defer cancel()
	token, err := client.Resource(ownTokens).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return end
	}
	if seconds, _, _ := unstructured.NestedInt64(token.Object, "expiresIn"); seconds > 0 {
		end = token.GetCreationTimestamp().Add(time.Duration(seconds) * time.Second)
	}
	l.knownEnds.Store(name, end)
	return end
}
