// Command release builds the archives for Linux, macOS and Windows on amd64 and arm64,
// and a file of their checksums. The static ones need no C library, and have no OpenCL. Run
// it in the project's folder.
//
//	go run ./release [-version V] [-only OS/ARCH] FOLDER
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"holdfast"
)

func main() {
	version := flag.String("version", holdfast.Version, "the version to stamp in")
	only := flag.String("only", "", "build for this `OS/ARCH` alone")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: release [-version V] [-only OS/ARCH] FOLDER")
	}
	targets := []string{"linux/amd64", "linux/arm64", "linux/amd64/static", "linux/arm64/static", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	if *only != "" {
		targets = []string{*only}
	}
	folder, sums := flag.Arg(0), []byte(nil)
	for _, target := range targets {
		name, archive, err := build(*version, target)
		if err == nil {
			err = errors.Join(os.MkdirAll(folder, 0o777), os.WriteFile(filepath.Join(folder, name), archive, 0o666))
		}
		if err != nil {
			log.Fatalf("%s: %v", target, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(folder, name))
	}
	if err := os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666); err != nil {
		log.Fatal(err)
	}
}

// build returns an archive of one folder, with the programs, the manual and the examples.
func build(version, target string) (name string, archive []byte, err error) {
	system, rest, _ := strings.Cut(target, "/")
	architecture, tags, _ := strings.Cut(rest, "/")
	stage, err := os.MkdirTemp("", "release")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	name = "holdfast-" + version + "-" + strings.ReplaceAll(target, "/", "-")
	top := filepath.Join(stage, name)
	cmd := exec.Command("go", "build", "-trimpath", "-tags", tags, "-ldflags", "-s -w -X holdfast.Version="+version,
		"-o", top+string(filepath.Separator), "./cmd/...")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	err = cmd.Run()
	for _, pattern := range []string{"README.md", "LICENSE", "docs/*", "examples/*.*", "python/*.*", "python/holdfast/*.*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if content, notAFile := os.ReadFile(path); notAFile == nil {
				err = errors.Join(err, os.MkdirAll(filepath.Join(top, filepath.Dir(path)), 0o755), os.WriteFile(filepath.Join(top, path), content, 0o644))
			}
		}
	}
	var out bytes.Buffer
	if system == "windows" {
		w := zip.NewWriter(&out)
		err = errors.Join(err, w.AddFS(os.DirFS(stage)), w.Close())
		return name + ".zip", out.Bytes(), err
	}
	packed := gzip.NewWriter(&out)
	w := tar.NewWriter(packed)
	err = errors.Join(err, w.AddFS(os.DirFS(stage)), w.Close(), packed.Close())
	return name + ".tar.gz", out.Bytes(), err
}
