"""Answers rhel-upgrade's questions through dnf's own API, with the host's configuration and plugins.

dnf's interpreter runs this, which on RHEL 8 is Python 3.6. Each line of standard input is one question, as JSON, and
gets one line on descriptor 4. It reports what dnf finds, and leaves every choice to the caller.
"""

import contextlib
import json
import os
import re
import sys
from typing import Any, Dict, Iterable, Iterator, List, Optional, Set, Tuple

import dnf
import dnf.callback
import dnf.lock
import dnf.module.module_base
import hawkey
import libdnf
import rpm

Document = Dict[str, Any]
# dnf ships no type information.
Package = Any
Query = Any

ANSWERS = 4
# These talk to servers, and hold no package.
ONLINE_PLUGINS = ["subscription-manager", "product-id", "upload-profile", "amazon-id", "spacewalk"]
KERNEL_PROVIDES = ["kernel", "kernel-uname-r", "installonlypkg(kernel)"]
KERNEL_MODULE = re.compile(r"/lib/modules/.*\.ko(\.\w+)?$")
ONE_UPDATE = re.compile(r"<update[\s>].*?</update>", re.DOTALL)
PACKAGE_IN_UPDATE = re.compile(r"""<package\s[^>]*?\bname=["']([^"']+)""")
ADVISORY_TYPES = {
    hawkey.ADVISORY_SECURITY: "security",
    hawkey.ADVISORY_BUGFIX: "bugfix",
    hawkey.ADVISORY_ENHANCEMENT: "enhancement",
    hawkey.ADVISORY_NEWPACKAGE: "newpackage",
}
DEPENDENCY_REASONS = (
    libdnf.transaction.TransactionItemReason_DEPENDENCY,
    libdnf.transaction.TransactionItemReason_WEAK_DEPENDENCY,
)
MARKED = libdnf.transaction.TransactionItemAction_REASON_CHANGE
REPLACED = (
    libdnf.transaction.TransactionItemAction_UPGRADED,
    libdnf.transaction.TransactionItemAction_DOWNGRADED,
    libdnf.transaction.TransactionItemAction_REINSTALLED,
    libdnf.transaction.TransactionItemAction_REMOVE,
)


class Failure(Exception):
    """Something that dnf could not do. The caller knows the kinds."""

    def __init__(self, detail: object, kind: str = "", repo: str = "") -> None:
        super().__init__(detail)
        self.document = {"detail": str(detail), "kind": kind, "repo": repo}


def spec_of(package: Package) -> str:
    return f"{package.name}-{package.evr}.{package.arch}"


def stream_of(header: Package) -> Optional[Tuple[str, str]]:
    label = header["modularitylabel"]
    if not label:
        return None
    name, stream = dnf.i18n.ucd(label).split(":")[:2]
    return name, stream


def heading_of(advisory: Package) -> Document:
    references = advisory.references
    cves = [r.id for r in references if r.type == hawkey.REFERENCE_CVE and r.id]
    text = [] if cves else [advisory.title, advisory.description, *(r.title for r in references)]
    return {
        "id": advisory.id,
        "type": ADVISORY_TYPES.get(advisory.type, ""),
        "severity": advisory.severity,
        "title": advisory.title,
        "cves": cves,
        "text": "\n".join(filter(None, text)),
    }


class MirrorFailures(dnf.callback.NullDownloadProgress):
    """Prints why each mirror has failed. dnf's own error says only that all of them have."""

    def end(self, payload: object, status: int, msg: str) -> None:
        if status == dnf.callback.STATUS_MIRROR:
            print(msg, file=sys.stderr, flush=True)


class Dnf:
    """Each public method is a question. configure comes first, and then one of the two that load."""

    def configure(self, offline: bool, disable_excludes: bool, check_signatures: bool) -> List[Document]:
        self.base = dnf.Base()
        conf = self.base.conf
        conf.read()
        conf.substitutions.update_from_etc(conf.installroot, varsdir=conf.varsdir)
        conf.exit_on_lock = True
        conf.clean_requirements_on_remove = False
        conf.localpkg_gpgcheck = check_signatures
        self._takes_weak_dependencies = conf.install_weak_deps
        self._protects_running_kernel = conf.protect_running_kernel

        disabled_plugins = list(ONLINE_PLUGINS) if offline else []
        if disable_excludes:
            conf.disable_excludes = ["all"]
            disabled_plugins.append("versionlock")
        self.base.init_plugins(disabled_glob=disabled_plugins)
        self.base.pre_configure_plugins()
        self.base.read_all_repos()
        return [
            {
                "id": repo.id,
                "address": next(iter(repo.baseurl), None) or repo.mirrorlist or repo.metalink or "",
                "hasOwnProxy": bool(repo.proxy),
                "enabled": repo.enabled,
                "file": repo.repofile or "",
            }
            for repo in self.base.repos.values()
        ]

    def load_repos(
        self, switches: List[Document], proxies: Dict[str, str], refresh: bool, disable_modules: List[str]
    ) -> Document:
        base = self.base
        for switch in switches:
            for repo in base.repos.get_matching(switch["pattern"]):
                (repo.enable if switch["enable"] else repo.disable)()
        base.configure_plugins()
        with dnf.lock.build_metadata_lock(base.conf.cachedir, True):
            for repo in base.repos.iter_enabled():
                self._fetch_metadata(repo, proxies.get(repo.id), refresh)
        base.fill_sack()
        self._set_aside = disable_modules
        for name in disable_modules:  # for this process only
            with contextlib.suppress(dnf.exceptions.MarkingErrors):  # no repository has it
                dnf.module.module_base.ModuleBase(base).disable([name])

        by_repo = {repo.id: self._all().filter(reponame=repo.id) for repo in base.repos.iter_enabled()}
        self._holds = self._find_holds(by_repo)
        return self._traits(self._all().installed())

    def _fetch_metadata(self, repo: Package, proxy: Optional[str], refresh: bool) -> None:
        # A repository that is skipped in silence would make an outdated host look current.
        repo.skip_if_unavailable = False
        repo.deltarpm = False
        if proxy:
            repo.proxy = proxy
        if refresh:
            repo._repo.expire()
        try:
            repo.load()
        except dnf.exceptions.RepoError as error:
            raise Failure(error, repo=repo.id) from error
        repo.metadata_expire = -1  # or filling the sack could fetch it again

    def load_files(self, files: List[Document], disable_modules: List[str]) -> Document:
        base = self.base
        base.configure_plugins()
        base.fill_sack(load_available_repos=False)
        self._files = base.add_remote_rpms([file["path"] for file in files])
        base._plugins.run_sack()  # they have not seen the files yet

        by_repo: Dict[str, List[Package]] = {}
        for file, package in zip(files, self._files):
            by_repo.setdefault(file["repo"], []).append(package)
        self._holds = self._find_holds({id: self._among(found) for id, found in by_repo.items() if id in base.repos})
        self._holds += self._of_other_streams(disable_modules)
        for held, _ in self._holds:  # dnf knows neither a file's repository nor its module
            base.sack.add_excludes(held.available())
        return self._traits(self._all())

    def _all(self) -> Query:
        return self.base.sack.query(flags=hawkey.IGNORE_EXCLUDES)

    def _among(self, packages: Iterable[Package]) -> Query:
        return self._all().filter(pkg=list(packages))

    def _matching(self, patterns: Iterable[str]) -> Query:
        """Reads patterns as dnf reads those of exclude."""
        matched = self._among([])
        for pattern in patterns:
            solution = dnf.subject.Subject(pattern).get_best_solution(
                self.base.sack, with_provides=False, with_filenames=False, query=self._all()
            )
            matched = matched.union(solution["query"])
        return matched

    def _side_by_side(self) -> Query:
        return self._all().filter(provides=self.base.conf.installonlypkgs)

    def _traits(self, packages: Query) -> Document:
        side_by_side = self._side_by_side().apply()
        kernels = side_by_side.filter(provides=KERNEL_PROVIDES).filter(name__not__glob="*-devel").apply()
        with_modules = packages.filter(file__glob="*/lib/modules/*.ko*").apply()
        symbols = self._required_symbols()
        traits = {}
        for package in packages:
            found = {
                "sideBySide": package in side_by_side,
                "kernel": package in kernels,
                "requires": [need for need in map(str, package.requires) if "kernel" in need],
                "modules": list(filter(KERNEL_MODULE.search, package.files)) if package in with_modules else [],
                "symbols": list(symbols.intersection(map(str, package.provides))) if symbols else [],
            }
            if any(found.values()):
                traits[spec_of(package)] = found
        return traits

    def _required_symbols(self) -> Set[str]:
        drivers = self._all().installed().filter(requires__glob="kernel(*")
        return {need for driver in drivers for need in map(str, driver.requires) if need.startswith("kernel(")}

    # The site's holds.

    def _find_holds(self, by_repo: Dict[str, Query]) -> List[Tuple[Query, str]]:
        """Says who has hidden what. The first entry that has a package goes for it."""
        conf = self.base.conf
        sections = [("main", conf, conf.config_file_path, self._all())]
        sections += [(id, self.base.repos[id], self.base.repos[id].repofile, scope) for id, scope in by_repo.items()]
        holds = []
        for name, section, file, scope in sections:
            if name in conf.disable_excludes or "all" in conf.disable_excludes:
                continue
            held = scope.intersection(self._matching(section.excludepkgs))
            if len(section.includepkgs) > 0:
                held = held.union(scope.difference(self._matching(section.includepkgs)))
            holds.append((held, f"excluded in {file} [{name}]"))

        by_plugins = self._all().difference(self.base.sack.query(flags=hawkey.IGNORE_MODULAR_EXCLUDES))
        for plugin in self.base._plugins.plugins:
            if plugin.name == "versionlock":
                source = sys.modules[type(plugin).__module__]
                locked = self._locked(source._read_locklist())
                return [*holds, (by_plugins.union(locked), f"held back by a version lock in {source.locklist_fn}")]
        return [*holds, (by_plugins, "hidden by one of dnf's plugins")]

    def _locked(self, patterns: List[str]) -> Query:
        """The installed packages that are locked at their very build. The plugin itself only hides the others."""
        return self._among(
            package
            for pattern in patterns
            for package in self._matching([pattern]).installed()
            if f"{package.version}-{package.release}" in pattern
        )

    def _of_other_streams(self, disable_modules: List[str]) -> List[Tuple[Query, str]]:
        holds = []
        for package in self._files:
            name, stream = stream_of(package._header) or ("", "")
            if name and name not in disable_modules and self._chosen_stream(name) not in (None, stream):
                holds.append((self._among([package]), f"of the module stream {name}:{stream}, which the host has left"))
        return holds

    def _chosen_stream(self, module: str) -> Optional[str]:
        """Is empty for a disabled module, and None if the host has made no choice."""
        modules = self.base._moduleContainer
        try:
            return "" if modules.isDisabled(module) else modules.getEnabledStream(module) or None
        except (RuntimeError, libdnf.error.Error):  # it has never heard of it
            return None

    def _hold_on(self, package: Package) -> str:
        return next((how for held, how in self._holds if package in held), "")

    def holds(self, names: List[str]) -> Dict[str, str]:
        """A build that is installed goes by that copy. Any other is held only if all its copies are."""
        builds = self._all().filter(name=names)
        held_first = sorted(builds.available(), key=self._hold_on, reverse=True)
        holds = {spec_of(package): self._hold_on(package) for package in [*held_first, *builds.installed()]}
        return {spec: how for spec, how in holds.items() if how}

    # Transactions.

    @contextlib.contextmanager
    def _hiding(self, packages: Query) -> Iterator[None]:
        visible = packages.intersection(self.base.sack.query()).apply()
        self.base.sack.add_excludes(visible)
        try:
            yield
        finally:
            self.base.sack.remove_excludes(visible)

    def solve(self, request: Document) -> Document:
        base = self.base
        base.conf.protect_running_kernel = self._protects_running_kernel and not request.get("mayEraseRunningKernel")
        base.reset(goal=True)
        base.conf.best = not request.get("skipBroken")
        base.conf.install_weak_deps = self._takes_weak_dependencies and not request.get("noExtras")
        base.sack.installonly_limit = 0 if request.get("retireNone") else base.conf.installonly_limit

        # Offered a kernel that it has just retired, the solver would install it again to keep its drivers.
        installed_twice = self._matching(map(spec_of, self._side_by_side().installed())).available()
        avoided = self._matching(request.get("avoid", [])).available()
        with self._hiding(self._matching(request.get("hide", [])).union(avoided).union(installed_twice)):
            unmatched = self._mark(request)
            if unmatched:
                return {"unsolvable": {"unmatched": unmatched}}
            try:
                self._resolve(request.get("mayErase", False))
            except dnf.exceptions.DepsolveError as error:
                return {"unsolvable": {"detail": str(error), "blocked": self._blocked_by_holds(request)}}
        return self._transaction()

    def _mark(self, request: Document) -> List[Document]:
        unmatched = []
        for mark, specs in ((self.base.install, request.get("install")), (self.base.remove, request.get("remove"))):
            for spec in specs or []:
                try:
                    mark(spec)
                except dnf.exceptions.MarkingError:
                    unmatched.append(self._explain_unmatched(spec))
        upgrade = request["upgrade"]
        if upgrade.get("all") or upgrade.get("security"):
            with self._hiding(self._matching(request.get("passOver", [])).available()):
                self._mark_upgrades(upgrade)
        return unmatched

    def _mark_upgrades(self, upgrade: Document) -> None:
        base = self.base
        chosen = {
            "advisory_severity": upgrade.get("severities", []),
            "advisory": upgrade.get("advisories", []),
            "advisory_cve": upgrade.get("cves", []),
        }
        # The filters add to one another, so this one would undo any narrowing.
        chosen["advisory_type"] = ["security"] if upgrade.get("security") and not any(chosen.values()) else []
        if hasattr(base, "add_security_filters"):
            base.add_security_filters(
                "gte",
                types=chosen["advisory_type"],
                advisory=chosen["advisory"],
                cves=chosen["advisory_cve"],
                severity=chosen["advisory_severity"],
            )
        else:  # dnf 4.4, as on RHEL 8.4
            filters = [{key + "__eqg__gt": values} for key, values in chosen.items() if values]
            base._update_security_filters = [base.sack.query().filter(**one) for one in filters]
        base.upgrade_all()
        base._update_security_options = {}
        base._update_security_filters = []

    def _explain_unmatched(self, spec: str) -> Document:
        found = dnf.subject.Subject(spec).get_best_solution(self.base.sack, with_src=False, query=self._all())["query"]
        outside_modules = found.intersection(self.base.sack.query(flags=hawkey.IGNORE_REGULAR_EXCLUDES))
        hold = next(filter(None, map(self._hold_on, outside_modules)), "")
        return {"spec": spec, "hold": hold, "modular": bool(found) and not outside_modules}

    def _resolve(self, may_erase: bool) -> None:
        try:
            self.base.resolve()
        except dnf.exceptions.DepsolveError:
            if not may_erase:
                raise
            self.base.resolve(allow_erasing=True)

    def _blocked_by_holds(self, request: Document) -> List[Document]:
        """Tries the same jobs with the holds lifted, and sees which held packages they then take."""
        held = self._among([])
        for packages, _ in self._holds:
            held = held.union(packages)
        held = held.difference(self.base.sack.query(flags=hawkey.IGNORE_MODULAR_EXCLUDES)).apply()
        # To ask for a held package by name is to ask for the installed build.
        held_names = {package.name for package in held}
        self.base.reset(goal=True)
        self._mark({**request, "install": [spec for spec in request.get("install", []) if spec not in held_names]})
        self.base.sack.remove_excludes(held)
        try:
            self._resolve(request.get("mayErase", False))
            incoming = self._among(self.base.transaction.install_set)
        except dnf.exceptions.DepsolveError:
            return []
        finally:
            self.base.sack.add_excludes(held)
        return [
            {"name": self._first_to_need(package, incoming).name, "needs": package.name, "hold": self._hold_on(package)}
            for package in incoming.intersection(held)
        ]

    def _first_to_need(self, package: Package, incoming: Query) -> Package:
        others = incoming.difference(self._among([package]))
        for other in others:
            if any(self._among([package]).filter(provides=need) for need in other.requires):
                return self._first_to_need(other, others)
        return package

    def _transaction(self) -> Document:
        transaction = self.base.transaction
        added, removed = self._among(transaction.install_set), self._among(transaction.remove_set)
        had = {package.name for package in self._all().installed()}
        dependencies = {item.pkg for item in transaction if item.reason in DEPENDENCY_REASONS} - set(removed)
        return {
            "added": {
                spec_of(package): {
                    "repo": package.reponame,
                    "bytes": package.downloadsize,
                    "dependency": package in dependencies and package.name not in had,
                }
                for package in added
            },
            "removed": [spec_of(package) for package in removed],
            "obsoleted": {
                old.name: heir.name for old in removed for heir in added.filter(obsoletes=[old], name__neq=old.name)
            },
            "streams": [f"{name}:{stream}" for name, stream in self.base._moduleContainer.getEnabledStreams().items()],
            "traits": self._traits(added),
        }

    def test(self) -> None:
        """Has rpm try the transaction that was solved last."""
        self._check_signatures(self.base.transaction.install_set)
        self.base.conf.tsflags = ["test"]
        del self.base._ts  # it has the flags from before
        self.base.do_transaction()

    # Files.

    def check_signatures(self) -> None:
        self._check_signatures(self._files)

    def _check_signatures(self, packages: Iterable[Package]) -> None:
        for package in packages:
            result, message = self.base.package_signature_check(package)
            if result != 0:
                raise Failure(message, kind="signature")

    def _on_offer(self, specs: List[str]) -> Dict[str, Package]:
        names = [spec.rsplit("-", 2)[0] for spec in specs]
        builds = self._all().available().filter(name=names)
        worst_first = sorted(builds, key=lambda p: (bool(self._hold_on(p)), p.repo.priority, p.repo.cost), reverse=True)
        best = {spec_of(package): package for package in worst_first}
        return {spec: best[spec] for spec in specs if spec in best}

    def offered(self, specs: List[str]) -> Document:
        return {
            spec: {"repo": package.reponame, "bytes": package.downloadsize, "hold": self._hold_on(package)}
            for spec, package in self._on_offer(specs).items()
        }

    def download(self, specs: List[str], directory: str) -> None:
        base = self.base
        packages = list(self._on_offer(specs).values())
        base.conf.destdir = directory
        base.repos.all().pkgdir = directory
        try:
            base.download_packages(packages, MirrorFailures())
        except dnf.exceptions.DownloadError as error:
            raise Failure(error, repo=getattr(next(iter(error.errmap)), "reponame", "")) from error
        if base.conf.localpkg_gpgcheck:
            self._import_keys(packages)

    def _import_keys(self, packages: List[Package]) -> None:
        """Takes the keys that the repositories name, as dnf --assumeyes does."""
        key_would_help = 1
        for package in packages:
            if self.base.package_signature_check(package)[0] == key_would_help:
                try:
                    self.base.package_import_key(package, askcb=lambda *_: True)
                except dnf.exceptions.Error as error:
                    raise Failure(error, kind="signature") from error

    # Errata.

    def advisories(self, names: List[str], ids: List[str]) -> Document:
        """Those for the names, and those that mention one of the IDs, come also if the host has their builds."""
        spent = self._follow_streams_of_leftovers()
        mentions = self._mentions(ids)
        found: Dict[str, Document] = {}
        for fix, replaces in self._fixes(names, mentions):
            advisory = fix.get_advisory(self.base.sack)
            if advisory.id not in found:
                found[advisory.id] = {**heading_of(advisory), "fixes": []}
            entry = {"package": spec_of(fix), "replaces": replaces}
            if entry not in found[advisory.id]["fixes"]:
                found[advisory.id]["fixes"].append(entry)
        without = [repo for repo in self.base.repos.iter_enabled() if not self._has_errata(repo)]
        gaps = [{"repo": repo.id, "reason": "it has no errata data"} for repo in without]
        return {"list": list(found.values()), "mentions": mentions, "gaps": gaps, "spent": spent}

    def _follow_streams_of_leftovers(self) -> bool:
        """A module's package whose stream is gone gets no update, but its errata are open all the same."""
        self.base.reset(goal=True)
        modular = self._all().installed().filter(release__glob="*.module*")
        headers = [header for package in modular for header in rpm.TransactionSet().dbMatch("name", package.name)]
        streams = set(filter(None, map(stream_of, headers)))
        gone = [(name, stream) for name, stream in streams if name in self._set_aside or not self._chosen_stream(name)]
        for name, stream in gone:
            with contextlib.suppress(dnf.exceptions.Error):  # no repository has it
                dnf.module.module_base.ModuleBase(self.base).enable([f"{name}:{stream}"])
        return bool(gone)

    def _mentions(self, ids: List[str]) -> List[str]:
        """Searches the XML, as dnf shows no advisory of another module stream, or for packages that nothing offers."""
        if not ids:
            return []
        wanted = re.compile("|".join(map(re.escape, ids)), re.IGNORECASE)
        texts = [repo.get_metadata_content("updateinfo") or "" for repo in self.base.repos.iter_enabled()]
        return [update for text in texts for update in ONE_UPDATE.findall(text) if wanted.search(update)]

    def _fixes(self, searched: List[str], mentions: List[str]) -> Iterator[Tuple[Package, str]]:
        installed, available = self._all().installed(), self._all().available()
        latest = installed.latest().apply()
        for fix in latest.get_advisory_pkgs(hawkey.GT):
            yield fix, ""

        # An erratum that leaves out an epoch looks older than the host's build.
        with_epoch = latest.filter(epoch__gt=0).apply()
        for fix in with_epoch.get_advisory_pkgs(hawkey.LT):
            if ":" not in fix.evr or fix.evr.startswith("0:"):
                yield fix, ""
        mentioned = [name for update in mentions for name in PACKAGE_IN_UPDATE.findall(update)]
        for fix in latest.filter(name=searched + mentioned).get_advisory_pkgs(hawkey.LT | hawkey.EQ):
            yield fix, ""

        # dnf lists only the same name and architecture, though dnf upgrade takes these two kinds as well.
        names = [package.name for package in installed]
        noarch = [package.name for package in installed.filter(arch="noarch")]
        to_noarch = available.filter(name=list(set(names) - set(noarch)), arch="noarch")
        from_noarch = available.filter(name=noarch, arch__neq=["noarch", "src"])
        for fix in to_noarch.union(from_noarch).get_advisory_pkgs(hawkey.EQ):
            yield fix, ""
        heirs = available.filter(obsoletes=installed).filter(name__neq=names).apply()
        for old in installed if heirs else []:
            its_heirs = heirs.filter(obsoletes=[old])
            for fix in its_heirs.get_advisory_pkgs(hawkey.EQ) if its_heirs else []:
                yield fix, old.name

    def _has_errata(self, repo: Package) -> bool:
        # An empty list is what a repository server publishes for packages that came without errata.
        path = repo.get_metadata_path("updateinfo")
        too_large_to_be_empty = 4096
        if not path:
            return False
        return os.path.getsize(path) > too_large_to_be_empty or "</update>" in repo.get_metadata_content("updateinfo")

    def offers(self, names: List[str]) -> List[Document]:
        builds = self._all().available().filter(name=names, arch__neq="src").apply()
        visible = set(builds.intersection(self.base.sack.query()))
        in_its_stream = set(builds.intersection(self.base.sack.query(flags=hawkey.IGNORE_REGULAR_EXCLUDES)))
        worst_first = sorted(visible, key=lambda package: package.repo.priority, reverse=True)
        best = {package.name: package.repo for package in worst_first}
        offers = []
        for package in builds:
            outranked = package in visible and best[package.name].priority < package.repo.priority
            offers.append(
                {
                    "package": spec_of(package),
                    "repo": package.reponame,
                    "hold": "" if package in visible else self._hold_on(package),
                    "modular": package not in in_its_stream,
                    "outrankedBy": best[package.name].id if outranked else "",
                }
            )
        return offers

    def versions_at(self, times: Dict[str, int]) -> Dict[str, str]:
        """Follows dnf's history back from the installed builds. It cannot tell past a gap that rpm has left."""
        versions: Dict[str, str] = {}
        following = {package.name: package.evr for package in self._all().installed().filter(name=list(times))}
        for transaction in self.base.history.old():  # the latest first
            if not following:
                break
            items = [item for item in transaction.packages() if item.name in following and item.action != MARKED]
            for name in {item.name for item in items}:
                came = [item.evr for item in items if item.name == name and item.action not in REPLACED]
                went = [item.evr for item in items if item.name == name and item.action in REPLACED]
                if came and following[name] not in came:
                    del following[name]
                    versions.pop(name, None)
                elif transaction.end_timestamp < times[name]:
                    del following[name]
                else:
                    versions[name] = following[name] = (went or came)[0]
        return versions


def answer(session: Dnf, question: Document) -> Document:
    try:
        return {"result": getattr(session, question["ask"])(**question["with"])}
    except Failure as failure:
        return {"failure": failure.document}
    except dnf.exceptions.LockError as error:
        return {"failure": Failure(error, kind="locked").document}
    except (dnf.exceptions.Error, libdnf.error.Error, hawkey.Exception, OSError) as error:
        return {"failure": Failure(error).document}


def main() -> None:
    session = Dnf()
    with os.fdopen(ANSWERS, "w") as answers:
        for line in sys.stdin.buffer:
            print(json.dumps(answer(session, json.loads(line.decode()))), file=answers, flush=True)


if __name__ == "__main__":
    main()
