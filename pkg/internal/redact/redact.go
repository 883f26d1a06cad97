// Package redact keeps passwords out of text that people and logs will see.
package redact

import (
	"regexp"
	"strings"
)

// Greedy up to the last @, because proxy passwords are often written unescaped.
var urlPassword = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*://[^\s:/@]*):\S*@`)

// Stands in for the @ of an image digest, where a port would look like a password.
const digestMark = "\x00sha256:"

// Hidden is what stands in a secret's place.
const Hidden = "xxxxx"

// String hides the password of every URL in s.
func String(s string) string {
	s = strings.ReplaceAll(s, "@sha256:", digestMark)
	return strings.ReplaceAll(urlPassword.ReplaceAllString(s, "$1:"+Hidden+"@"), digestMark, "@sha256:")
}
