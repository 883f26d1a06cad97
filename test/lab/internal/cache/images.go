package cache

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

type object = map[string]any

// image is one program in one layer.
type image struct {
	Repository, Tag, Program, Path string
	Links                          map[string]string
	Preload                        bool
	reference                      *string
}

// daemonLinks lend the daemon's container what it needs before it enters the host: mount, libraries and an os-release.
var daemonLinks = map[string]string{
	"usr/bin/mount": "/rootfs/usr/bin/mount", "lib": "/rootfs/usr/lib", "lib64": "/rootfs/usr/lib64",
	"etc/os-release": "/rootfs/usr/lib/os-release", "var/run": "../run",
}

// daemonProgram keeps a real daemon under the hash of its contents, so that another binary makes another image.
func (s store) daemonProgram(supplied string) (string, error) {
	if supplied == "" {
		return s.guestProgram("mcd", "")
	}
	program, err := os.ReadFile(supplied)
	if err != nil {
		return "", err
	}
	dir, err := s.part("real-mcd", digest(program), func(dir string) error { return os.WriteFile(filepath.Join(dir, "mcd"), program, 0o644) })
	return filepath.Join(dir, "mcd"), err
}

// images builds registry/, the registry's storage, and layer/, a node layer with the archive that containerd preloads.
func (s store) images(realDaemon string) (string, site.Images, error) {
	var refs site.Images
	pause, err := s.guestProgram("pause", "")
	if err != nil {
		return "", refs, err
	}
	daemon, err := s.daemonProgram(realDaemon)
	if err != nil {
		return "", refs, err
	}
	images := []image{
		{site.PauseRepository, "4.18", pause, "usr/bin/pod", nil, true, &refs.Pause},
		{site.DaemonRepository, "4.18", daemon, "usr/bin/machine-config-daemon", daemonLinks, true, &refs.Daemon},
		{site.UnitRepository, "4.17", pause, "usr/bin/runtimecfg", nil, false, &refs.OldUnit},
		{site.UnitRepository, "4.18", pause, "usr/bin/runtimecfg", nil, false, &refs.Unit},
		{site.WorkloadRepository, "latest", pause, "usr/bin/web", nil, true, &refs.Workload},
	}
	dir, err := s.part("images", images, func(dir string) error {
		out := run.Tree{}
		archive := map[string][]byte{"oci-layout": marshal(object{"imageLayoutVersion": "1.0.0"})}
		var index []object
		for _, image := range images {
			blobs, err := image.blobs()
			if err != nil {
				return err
			}
			image.store(out, blobs)
			*image.reference = image.Repository + "@" + digest(blobs[0])
			if image.Tag == "latest" {
				*image.reference = image.Repository + ":latest"
			}
			if !image.Preload {
				continue
			}
			for _, blob := range blobs {
				archive["blobs/"+strings.Replace(digest(blob), ":", "/", 1)] = blob
			}
			entry := descriptor("manifest.v1+json", blobs[0])
			entry["annotations"] = object{"io.containerd.image.name": *image.reference}
			index = append(index, entry)
		}
		archive["index.json"] = marshal(object{"schemaVersion": 2, "manifests": index})
		preload, err := tarball(archive, nil)
		out["layer/usr/share/lab/images.tar"] = run.File{Text: string(preload)}
		out["references.json"] = run.File{Text: string(marshal(refs))}
		return errors.Join(err, out.Write(dir))
	})
	if err != nil {
		return "", refs, err
	}
	data, err := os.ReadFile(filepath.Join(dir, "references.json"))
	if err == nil {
		err = json.Unmarshal(data, &refs)
	}
	return dir, refs, err
}

// blobs returns the manifest, the config and the layer.
func (i image) blobs() ([][]byte, error) {
	program, err := os.ReadFile(i.Program)
	if err != nil {
		return nil, err
	}
	layer, err := tarball(map[string][]byte{i.Path: program, "release": []byte(i.Tag)}, i.Links)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err = zip.Write(layer)
	if err := errors.Join(err, zip.Close()); err != nil {
		return nil, err
	}
	config := marshal(object{
		"architecture": "amd64", "os": "linux", "created": "2025-03-01T00:00:00Z",
		"config": object{"Entrypoint": []string{"/" + i.Path}, "Env": []string{"PATH=" + site.SystemPath}},
		"rootfs": object{"type": "layers", "diff_ids": []string{digest(layer)}},
	})
	manifest := marshal(object{
		"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
		"config": descriptor("config.v1+json", config),
		"layers": []object{descriptor("layer.v1.tar+gzip", packed.Bytes())},
	})
	return [][]byte{manifest, config, packed.Bytes()}, nil
}

// store adds the image in the layout of the registry's filesystem driver.
func (i image) store(out run.Tree, blobs [][]byte) {
	const root = "registry/docker/registry/v2/"
	repository := root + "repositories" + strings.TrimPrefix(i.Repository, site.RegistryHost)
	out[repository+"/_manifests/tags/"+i.Tag+"/current/link"] = run.File{Text: digest(blobs[0])}
	for n, blob := range blobs {
		links := "/_layers"
		if n == 0 {
			links = "/_manifests/revisions"
		}
		hex := strings.TrimPrefix(digest(blob), "sha256:")
		out[repository+links+"/sha256/"+hex+"/link"] = run.File{Text: digest(blob)}
		out[root+"blobs/sha256/"+hex[:2]+"/"+hex+"/data"] = run.File{Text: string(blob)}
	}
}

func tarball(files map[string][]byte, links map[string]string) ([]byte, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: links[name], Mode: 0o777}); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

func descriptor(kind string, blob []byte) object {
	return object{"mediaType": "application/vnd.oci.image." + kind, "digest": digest(blob), "size": len(blob)}
}

func digest(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }

// marshal is for values that are always valid JSON.
func marshal(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
