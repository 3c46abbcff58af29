package main_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// serveRelease serves a release in which skiff is the one on PATH, and another whose checksum is wrong.
func serveRelease(t *testing.T) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "skiff"), []byte("#!/bin/sh\nexec skiff \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	archive, err := exec.Command("tar", "-cz", "-f", "-", "-C", dir, "skiff").Output()
	if err != nil {
		t.Fatal(err)
	}
	const name = "skiff_linux_amd64.tar.gz"
	checksums := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive), name)
	files := map[string][]byte{
		"download/v1.0.0/" + name:       archive,
		"download/v1.0.0/checksums.txt": checksums,
		"latest/download/" + name:       archive,
		"latest/download/checksums.txt": checksums,
		"download/v1.0.1/" + name:       append(slices.Clone(archive), 0),
		"download/v1.0.1/checksums.txt": checksums,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		data, ok := files[strings.TrimPrefix(req.URL.Path, "/owner/skiff/releases/")]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(data)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAction(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if runtime.GOOS == "windows" {
		t.Skip("the release that it serves holds a shell script")
	}
	script, _ := filepath.Abs("action.sh")
	server := serveRelease(t)
	t.Chdir(t.TempDir())
	const template = `{Parameters: {Note: {Type: String}}, Resources: {Queue: {Type: "AWS::SQS::Queue"}},
  Outputs: {Note: {Value: !Ref Note}}}`
	if err := os.WriteFile("template.yaml", []byte(template), 0o644); err != nil {
		t.Fatal(err)
	}
	const note = "$(echo a) `echo b` * $HOME"
	args := "--sandbox\r\n\r\n  --outputs-file=out.json\r\n--parameter-overrides\r\nNote='" + note + "'\r\n"
	for _, c := range []struct {
		version, sync, failure, summary string
		synced                          bool
	}{
		{version: "main", sync: "true", failure: "the tag of a release"},
		{version: "v9.9.9", sync: "true", failure: "check that the release exists"},
		{version: "v1.0.1", sync: "true", failure: "does not have its checksum"},
		{version: "v1.0.0", sync: "no", failure: "true or false"},
		{version: "latest", sync: "false", summary: "does not exist"},
		{version: "v1.0.0", sync: "true", summary: "does not exist", synced: true},
	} {
		temp := t.TempDir()
		cmd := exec.Command("bash", script)
		cmd.Env = append(offline(server),
			"PATH="+os.Getenv("PATH"), "HOME="+temp, "RUNNER_TEMP="+temp, "RUNNER_OS=Linux", "RUNNER_ARCH=X64",
			"GITHUB_SERVER_URL="+server, "GITHUB_PATH="+temp+"/path", "GITHUB_STEP_SUMMARY="+temp+"/summary",
			"SKIFF_REPOSITORY=owner/skiff", "SKIFF_VERSION="+c.version, "SKIFF_SYNC="+c.sync,
			"SKIFF_STACK_NAME=app", "SKIFF_ARGS="+args)
		out, err := cmd.CombinedOutput()
		if (err != nil) != (c.failure != "") || !strings.Contains(string(out), c.failure) {
			t.Fatalf("%+v: %v\n%s", c, err, out)
		}
		summary, _ := os.ReadFile(temp + "/summary")
		outputs, _ := os.ReadFile("out.json")
		if !strings.Contains(string(summary), c.summary) || strings.Contains(string(outputs), note) != c.synced {
			t.Errorf("%+v: the summary is %q, and the outputs are %q", c, summary, outputs)
		}
		if path, _ := os.ReadFile(temp + "/path"); (len(path) > 0) != (c.failure == "") {
			t.Errorf("%+v: PATH gains %q", c, path)
		}
	}
}
