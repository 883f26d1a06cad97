// Package redact keeps passwords out of text that people and logs will see.
package redact

import (
	"regexp"
	"strings"
)

// Greedy up to the last @, because proxy passwords are often written unescaped.
var (
	urlPassword = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*://[^\s:/]*):\S*@`)
	// A proxy's address needs no scheme. What follows a scheme's own colon, or a key's in JSON, is no password.
	barePassword = regexp.MustCompile(`([^\s:/"']):/?[^\s/]\S*@`)
)

// Stands in for the @ of an image digest, where a port would look like a password.
const digestMark = "\x00sha256\x00"

// Hidden is what stands in a secret's place.
const Hidden = "xxxxx"

// String hides the password of every URL in s, also of one that has no scheme.
func String(s string) string { return hide(s, urlPassword, barePassword) }

// Prose is for what a person has written, where "approver:ops@example.com" is no login. It hides only the password of a whole URL.
func Prose(s string) string { return hide(s, urlPassword) }

func hide(s string, passwords ...*regexp.Regexp) string {
	if !strings.Contains(s, "@") {
		return s
	}
	s = strings.ReplaceAll(s, "@sha256:", digestMark)
	for _, password := range passwords {
		s = password.ReplaceAllString(s, "${1}:"+Hidden+"@")
	}
	return strings.ReplaceAll(s, digestMark, "@sha256:")
}
