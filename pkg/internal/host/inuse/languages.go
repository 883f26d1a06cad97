package inuse

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/lists"
)

var (
	// An interpreter is a program or a library of that name, wherever it is.
	interpreter = regexp.MustCompile(`/(?:lib|platform-)?(python|perl|ruby|lua|node|php|tcl)(?:sh|jit|js)?[\d.-]*m?(?:\.so[\d.]*)?$`)
	libraryDir  = regexp.MustCompile(`^/usr/(?:lib|lib64|share)/(python|perl|ruby|lua|node|php|tcl)[\w.]*/`)
	// A program may keep its modules in a directory of its own.
	extensions = map[string]string{
		".py": "python", ".pyc": "python", ".pyo": "python", ".egg": "python", ".whl": "python", ".pm": "perl", ".pl": "perl", ".rb": "ruby", ".lua": "lua",
		".js": "node", ".mjs": "node", ".cjs": "node", ".php": "php", ".tcl": "tcl",
	}
)

// languagesRunBy lists those of the interpreters among a process's mapped files.
func languagesRunBy(mapped []string) (languages []string) {
	for _, path := range slices.Compact(mapped) {
		if match := interpreter.FindStringSubmatch(strings.TrimSuffix(path, " (deleted)")); match != nil {
			languages = lists.Union(languages, match[1])
		}
	}
	return languages
}

// languageOf is empty for a file that is no module.
func languageOf(path string) string {
	if match := libraryDir.FindStringSubmatch(path); match != nil {
		return match[1]
	} else if strings.HasPrefix(path, "/usr/share/doc/") {
		return ""
	}
	return extensions[filepath.Ext(path)]
}
