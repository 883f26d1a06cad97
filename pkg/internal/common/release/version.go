package release

import (
	"regexp"
	"strconv"
)

// Version is a patch release such as 4.18.5. With no Patch it is its minor as a whole.
type Version struct {
	Minor Minor
	Patch int
}

var patchOfVersion = regexp.MustCompile(`^[vV]?4\.\d+\.(\d{1,4})(?:$|[.+-])`)

// ParseVersion reads what ParseMinor does.
func ParseVersion(text string) (Version, error) {
	minor, err := ParseMinor(text)
	version := Version{Minor: minor}
	if match := patchOfVersion.FindStringSubmatch(text); match != nil {
		version.Patch, _ = strconv.Atoi(match[1]) // it is four digits at most
	}
	return version, err
}

func (v Version) String() string {
	if v.Patch == 0 {
		return v.Minor.String()
	}
	return v.Minor.String() + "." + strconv.Itoa(v.Patch)
}

// MarshalText keeps the familiar spelling in JSON.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}

// Reaches reports whether it is that release, or a later one of the same minor.
func (v Version) Reaches(target Version) bool {
	return v.Minor == target.Minor && v.Patch >= target.Patch
}

// Covers reports whether an install for it leaves no use for an arming or a set that is for another.
// Errata within a minor do not cover the patch release that a host is armed for.
func (v Version) Covers(other Version) bool { return v.Minor > other.Minor || v == other }
