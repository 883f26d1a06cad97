// Package redact keeps passwords out of text that people and logs will see.
package redact

import "regexp"

// Greedy up to the last @, because proxy passwords are often written unescaped.
var urlPassword = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*://[^\s:/@]*):\S*@`)

// String hides the password of every URL in s.
func String(s string) string { return urlPassword.ReplaceAllString(s, "$1:xxxxx@") }
