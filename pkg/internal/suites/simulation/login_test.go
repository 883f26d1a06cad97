package simulation

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/admin/login"
	"rhel-upgrade/pkg/internal/common/noderesult"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

const loginRenewed = "went on after a new login"

// credentials are those of a run whose login can end. Its requests then pass the real transport.
type credentials struct {
	login *login.Login
	// inKubeconfig is the token that the admin has, and accepted the one that the API server takes until tokenEnds.
	inKubeconfig, accepted string
	tokenEnds              time.Time
	lapsed                 bool
}

func (c *client) newToken(ends time.Time) {
	claims := fmt.Sprintf(`{"jti":%q}`, c.w.nextVersion())
	if !ends.IsZero() {
		claims = fmt.Sprintf(`{"exp":%d}`, ends.Unix())
	}
	c.inKubeconfig = "header." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature"
	c.accepted, c.tokenEnds = c.inKubeconfig, ends
}

func (c *client) logIn(ends time.Time) {
	c.newToken(ends)
	load := func() (*rest.Config, error) {
		return &rest.Config{Host: "https://api", BearerToken: c.inKubeconfig, Transport: c}, nil
	}
	first, _ := load()
	c.login, _ = login.New(first, load, func(string) {})
	c.w.rule(c.authenticate() == nil, "%s cannot log in", c.name)
}

// lapse refuses the run's token from now on. After a while the admin logs in again.
func (c *client) lapse(length time.Duration) {
	if c.login == nil {
		c.logIn(time.Time{})
	}
	c.accepted = ""
	c.w.after(length, func() { c.newToken(time.Time{}) })
}

// RoundTrip is the API server's check of a token.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	valid := request.Header.Get("Authorization") == "Bearer "+c.accepted && (c.tokenEnds.IsZero() || time.Now().Before(c.tokenEnds))
	if !valid {
		c.wasCutOff, c.lapsed = true, true
		return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
	}
	c.w.seen[loginRenewed] = c.w.seen[loginRenewed] || c.lapsed
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (c *client) authenticate() error {
	if c.login == nil {
		return nil
	}
	request, _ := http.NewRequest(http.MethodGet, "https://api", nil)
	response, err := c.login.RoundTrip(request)
	if err != nil {
		return errCutOff
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return apierrors.NewUnauthorized("the token is not valid")
	}
	return nil
}

func (c *client) EndsWithin(ctx context.Context, needed time.Duration) (end time.Time) {
	c.w.do(func() {
		if c.login != nil {
			end = c.login.EndsWithin(ctx, needed)
		}
	})
	return end
}

func TestLoggingInAgainRescuesARun(t *testing.T) {
	for deed := range deedsPerNode {
		withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
			w.faults = []fault{{kind: "lapsed login", deed: deed, length: 2 * time.Minute}}
			for _, result := range w.runOf(runSpec{}) {
				expect(t, result, noderesult.Upgraded)
			}
		})
	}
}

func TestNoNodeStartsOnATokenThatIsAboutToEnd(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.do(func() { w.machines[0].slowInstall = 100 * time.Second })
		results := w.runOf(runSpec{tokenLasts: 17 * time.Minute})
		expect(t, results[0], noderesult.Upgraded)
		expect(t, results[1], noderesult.Refused, "token ends at")
	})
}
