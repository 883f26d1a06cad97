package redact

import "testing"

func TestPasswordsAreHiddenAndImagesAreNot(t *testing.T) {
	for text, want := range map[string]string{
		"via http://user:secret@proxy:3128 failed":         "via http://user:xxxxx@proxy:3128 failed",
		"HTTP_PROXY=http://user:p@ss/w:rd@proxy:3128":      "HTTP_PROXY=http://user:xxxxx@proxy:3128",
		"HTTPS_PROXY=user:secret@proxy:3128":               "HTTPS_PROXY=user:xxxxx@proxy:3128",
		`+Environment="http_proxy=CORP\me:/p@ss:/@proxy"`:  `+Environment="http_proxy=CORP\me:xxxxx@proxy"`,
		"http://me@corp:secret@proxy":                      "http://me@corp:xxxxx@proxy",
		`{"email":"me@corp"} at 10:30, ssh://root@host:22`: `{"email":"me@corp"} at 10:30, ssh://root@host:22`,
		"docker://mirror.test:5000/ocp@sha256:abc":         "docker://mirror.test:5000/ocp@sha256:abc",
		"https://proxy.test:3128 and user@host":            "https://proxy.test:3128 and user@host",
	} {
		if got := String(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
