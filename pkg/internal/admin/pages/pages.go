// Package pages writes plans, histories and errata as HTML, for people who do not read JSON. Each page is one file that loads and runs nothing.
package pages

import (
	"embed"
	"html/template"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

//go:embed templates
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count":    layout.CountOf,
		"join":     strings.Join,
		"minute":   layout.Minute,
		"headline": nodereport.Headline,
		"seconds":  func(seconds float64) time.Duration { return time.Duration(seconds) * time.Second },
	}).ParseFS(files, "templates/*"))
})

// Origin says where and when a page's facts were read.
type Origin struct {
	Server, ClusterID string
	Time              time.Time
}

// write leaves out the characters with which a name or a reason could turn the text after it round.
func write(w io.Writer, name string, data any) error {
	var page strings.Builder
	if err := templates().ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	_, err := io.WriteString(w, strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, page.String()))
	return err
}
