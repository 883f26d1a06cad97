//go:build lab

package hostlab

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

var (
	firstSeed = flag.Int("seed", 1, "the first seed")
	seeds     = flag.Int("seeds", 4, "how many seeds to run")
)

// TestSeeds takes a drawn host through a patch window and back, and judges each step by dnf and rpm themselves.
func TestSeeds(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &story{host: newHost(t), dice: dice{rand.New(rand.NewPCG(uint64(seed), 0))}, edited: map[string]string{}}
			s.setUp()
			s.stageOrStop()
			s.judgeVerdicts()
			if before, upgraded := s.upgrade(); upgraded {
				s.judgeVerdicts()
				s.rollBack(before)
			}
		})
	}
}

// story is one seed's.
type story struct {
	*host
	dice
	families []family
	offered  []rpm
	options  agent.PackageOptions
	// dnfOptions say the same to dnf upgrade.
	dnfOptions string
	// staged is what the stage command chose.
	staged []rpm
	// edited has the admin's files, and held the names that they hold.
	edited map[string]string
	held   []string
	// keptAway are the names that one repository excludes.
	keptAway []string
	// inUse is the package of which a process has a file open.
	inUse rpm
}

func (s *story) setUp() {
	s.families = s.dice.families()
	var installed, updates []rpm
	for _, f := range s.families {
		installed, updates = append(installed, f.installed...), append(updates, f.updates...)
	}
	s.offered = slices.Concat(installed, updates)
	s.give(installed...)
	s.offer(s.offered...)
	for _, p := range installed {
		for _, path := range []string{p.config, p.noReplace} {
			if path != "" && s.oneIn(2) {
				s.edited[path] = "the site's own " + path
				s.write(path, s.edited[path])
			}
		}
	}
	s.useOne(installed)
	s.options = security().Packages
	s.options.Patching, s.dnfOptions = s.patching(updates)
	if s.oneIn(5) {
		s.options.Exclude = []string{oneOf(s.dice, s.offered...).name}
		s.dnfOptions += " --exclude " + s.options.Exclude[0]
	}
	if s.oneIn(3) {
		s.holdOne()
	}
}

func (s *story) job() agent.Job {
	job := security()
	job.Packages = s.options
	return job
}

var nameOf = regexp.MustCompile(`^(.*)-[^-]+-[^-]+$`)

func name(build string) string { return nameOf.FindStringSubmatch(build)[1] }

func named(builds []string, wanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(builds), func(build string) bool { return !wanted(name(build)) })
}

// someName is that of one of the host's drawn packages.
func (s *story) someName() string {
	own := named(s.packages(), func(name string) bool { return strings.HasPrefix(name, "site") })
	if len(own) == 0 {
		return "sitez"
	}
	return name(oneOf(s.dice, own...))
}

// holdOne returns the name. An exclude of one repository keeps its builds away, but holds nothing in place.
func (s *story) holdOne() string {
	name := s.someName()
	switch s.IntN(3) {
	case 0:
		s.exclude(name)
		s.held = append(s.held, name)
	case 1:
		s.sh("rpm -q --qf '%{NAME}-%|EPOCH?{%{EPOCH}}:{0}|:%{VERSION}-%{RELEASE}.*\\n' " + name + " >>/etc/dnf/plugins/versionlock.list")
		s.held = append(s.held, name)
	default:
		s.sh("grep -q ^exclude= " + siteRepo + " || echo exclude= >>" + siteRepo + "; sed -i 's/^exclude=/&" + name + " /' " + siteRepo)
		s.keptAway = append(s.keptAway, name)
	}
	return name
}

// byHand runs dnf as an admin would, who lets it be if dnf refuses.
func (s *story) byHand(words string) {
	s.sh("dnf -q -y --setopt=clean_requirements_on_remove=0 " + words + " || :")
}

func (s *story) publishNext() {
	f := oneOf(s.dice, s.families...)
	if !slices.ContainsFunc(s.offered, func(p rpm) bool { return p.String() == f.next[0].String() }) {
		s.offered = append(s.offered, f.next...)
		s.offer(s.offered...)
	}
}

func (s *story) meddle() {
	for range s.IntN(4) {
		switch s.IntN(5) {
		case 0:
			s.holdOne()
		case 1:
			s.byHand("remove " + s.someName())
		case 2:
			s.byHand("upgrade " + s.someName())
		default:
			s.publishNext()
		}
	}
}

// dnfWould runs the real dnf upgrade on a copy of the database, and returns the packages that it ends with, or nil if it refuses.
func (s *story) dnfWould(options string) []string {
	s.write("/root/pretend", `mount -t tmpfs tmpfs /mnt
for dir in /var/lib/rpm /var/lib/dnf /etc/dnf; do cp -a --parents $dir /mnt; mount --bind /mnt$dir $dir; done
upgrade() { dnf -q -y --refresh --setopt=cachedir=/mnt/cache --setopt=tsflags=justdb,noscripts upgrade "$@" >>/root/pretended 2>&1; }
rm -f /root/pretended; upgrade `+options+"\n"+s.alsoByName(options)+listPackages)
	output, err := s.try("unshare --mount bash -e /root/pretend")
	s.note("dnf upgrade %s: %v %s", options, err, s.read("/root/pretended"))
	if err != nil {
		return nil
	}
	return slices.Sorted(strings.FieldsSeq(output))
}

// dnfWouldWithStaged is the same for a repository that has only the staged builds.
func (s *story) dnfWouldWithStaged() []string {
	s.publish("/srv/staged", s.staged)
	return s.dnfWould("--setopt=site.baseurl=file:///srv/staged")
}

// applied is a list of packages once a plan has been carried out, by the plan's own words.
func applied(builds []string, changes []hoststate.Change) []string {
	builds = slices.Clone(builds)
	for _, c := range changes {
		if c.Action != hoststate.Install {
			builds = slices.DeleteFunc(builds, func(build string) bool {
				arch, found := strings.CutPrefix(build, c.Name+"-"+c.From+".")
				return found && (arch == c.Arch || c.Action != hoststate.Erase && (arch == "noarch" || c.Arch == "noarch"))
			})
		}
	}
	for _, c := range changes {
		if c.Action != hoststate.Erase {
			builds = append(builds, c.Name+"-"+c.To+"."+c.Arch)
		}
	}
	return slices.Sorted(slices.Values(builds))
}

func (s *story) isHeld(name string) bool { return slices.Contains(s.held, name) }

// judgePlan holds a plan to what dnf would do. Where dnf refuses, or would take away what is held, so must the plan.
func (s *story) judgePlan(o *outcome, before, want []string) {
	s.t.Helper()
	if want == nil || !slices.Equal(named(before, s.isHeld), named(want, s.isHeld)) {
		o.fails()
		return
	}
	o.succeeds()
	s.same("dnf and the plan", want, applied(before, o.plan.Changes))
}

func (s *story) same(what string, want, got []string) {
	s.t.Helper()
	if !slices.Equal(want, got) {
		s.t.Fatalf("%s differ:\n%s", what, cmp.Diff(want, got))
	}
}

func (s *story) stageOrStop() {
	before := s.packages()
	switch s.IntN(5) {
	case 0:
		return
	case 1:
		s.judgePlan(s.stopAfterStaging(s.job()), before, s.dnfWould(s.dnfOptions))
	default:
		o := s.stage(s.job())
		s.judgePlan(o, before, s.dnfWould(s.dnfOptions))
		for _, p := range s.offered {
			if o.err == nil && !slices.Contains(before, p.String()) && slices.Contains(applied(before, o.plan.Changes), p.String()) {
				s.staged = append(s.staged, p)
			}
		}
	}
	s.meddle()
}

// disturbances happen once each, in one package's scriptlet.
var disturbances = []string{
	"", "",
	`[ $1 = pre ] || exit 0; rm $0; exit 1`,
	`[ $1 = $when ] || exit 0; rm $0; pkill -KILL -x 'dnf|rpm'`,
	`[ $1 = $when ] || exit 0; rm $0; systemctl reboot --force --force`,
}

// runDisturbed runs a command, and once more if the disturbance made it fail.
func (s *story) runDisturbed(job func() agent.Job, judge func(*outcome)) *outcome {
	first := job()
	o := s.stopAfterStaging(first)
	judge(o)
	if o.err != nil || len(o.plan.Changes) == 0 {
		return o
	}
	if disturbance := oneOf(s.dice, disturbances...); disturbance != "" {
		victim, when := oneOf(s.dice, o.plan.Changes...).Name, oneOf(s.dice, "pre", "post")
		s.note("in the %s of %s: %s", when, victim, disturbance)
		s.write(stepHook, "#!/bin/sh\nwhen="+when+"; [ $2 = "+victim+" ] || exit 0\n"+disturbance+"\n")
	}
	s.install(first, o)
	if o.err != nil && s.read(stepHook) == "" && strings.Contains(strings.Join(s.told, "\n"), "rm $0") {
		again := s.run(job())
		o.err, o.said = again.err, append(o.said, again.said...)
	}
	o.succeeds()
	s.is("rm -f "+stepHook+"; rpm -Va --noconfig 'site*' || echo it failed; systemctl is-active kubelet", "active")
	return o
}

func (s *story) upgrade() (before []string, upgraded bool) {
	before = s.packages()
	want := before
	if s.staged != nil {
		want = s.dnfWouldWithStaged()
	}
	fromStaged := s.staged != nil && !slices.Equal(want, before)
	if !fromStaged {
		want = s.dnfWould(s.dnfOptions)
	} else if s.oneIn(3) {
		s.sh("mv /srv/site /srv/gone")
	}
	maps.DeleteFunc(s.edited, func(path, text string) bool { return s.read(path) != text }) // the admin's own dnf has moved it
	s.sh("rm -f /etc/site*.rpm*")

	o := s.runDisturbed(s.job, func(o *outcome) { s.judgePlan(o, before, want) })
	if o.err != nil || len(o.plan.Changes) == 0 {
		s.same("the host before and after", before, s.packages())
		return nil, false
	}
	s.same("dnf and the host", want, s.packages())
	for path, text := range s.edited {
		if s.read(path) != text && s.read(path+".rpmsave") != text {
			s.t.Errorf("the admin's %s is lost", path)
		}
	}
	for _, file := range strings.Fields(s.sh("find /etc -maxdepth 1 -name 'site*.rpm*'")) {
		o.says(regexp.QuoteMeta(file))
		if !slices.Contains(s.lastEntry().SetAside, file) {
			s.t.Errorf("the history does not name %s", file)
		}
	}
	return before, o.plan.RollbackStatus.Open()
}

func (s *story) familyOf(name string) family {
	if i := slices.IndexFunc(s.families, func(f family) bool { return f.has(name) }); i >= 0 {
		return s.families[i]
	}
	return family{}
}

// rollBack may find one package held or erased since. Every other family has to be as it was.
func (s *story) rollBack(before []string) {
	var touched string
	erased := false
	switch s.IntN(4) {
	case 0:
		touched = s.holdOne()
	case 1:
		touched, erased = s.someName(), true
		s.byHand("remove " + touched)
	}
	family, upgraded := s.familyOf(touched), s.packages()
	// An obsoleted package that its repository excludes cannot come back either, so its heir stays.
	var barred []string
	for _, name := range s.keptAway {
		if strings.HasSuffix(name, "-old") && !slices.Equal(named(before, s.familyOf(name).has), named(upgraded, s.familyOf(name).has)) {
			barred = append(barred, name)
			family.next = append(slices.Clone(family.next), s.familyOf(name).all()...)
		}
	}
	s.sh("rm -rf /srv/site /var/cache/dnf")

	o := s.runDisturbed(back, func(o *outcome) {
		if touched != "" && !erased {
			barred = append(barred, touched)
		}
		if barred == nil {
			o.succeeds()
		} else if o.err != nil {
			o.says("(" + strings.Join(barred, "|") + `)\b.* (excluded|version lock)`)
		}
	})
	now := s.packages()
	if o.err != nil {
		s.same("the host before and after", upgraded, now)
		return
	}
	others := func(name string) bool { return !family.has(name) }
	s.same("the host before the upgrade and now", named(before, others), named(now, others))
	s.same("the held packages before and after", named(upgraded, s.isHeld), named(now, s.isHeld))
	if gone := len(named(upgraded, family.has)) == 0; erased && gone {
		s.same("the erased packages before and after", nil, named(now, family.has))
	}
	for _, build := range named(now, func(name string) bool { return erased && name == touched }) {
		if !slices.ContainsFunc(upgraded, func(other string) bool { return name(other) == touched }) {
			s.t.Errorf("%s has come back", build)
		}
	}
	for path, text := range s.edited {
		if !slices.ContainsFunc(family.all(), func(p rpm) bool { return p.config == path || p.noReplace == path }) && s.read(path) != text {
			s.t.Errorf("%s has %q", path, s.read(path))
		}
	}
}
