package main_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMoto runs against an emulator that shares no code, and no author, with the sandbox.
func TestMoto(t *testing.T) {
	t.Parallel()
	server := exec.CommandContext(t.Context(), "moto_server", "--host", "127.0.0.1", "--port", "0")
	if server.Err != nil && os.Getenv("CI") == "" {
		t.Skip("needs moto_server")
	}
	server.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	var endpoint string
	lines := bufio.NewScanner(log)
	for endpoint == "" && lines.Scan() {
		endpoint = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	if endpoint == "" {
		t.Fatal("moto_server did not start")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	testscript.Run(t, testscript.Params{
		Files:               []string{"testdata/moto.txtar"},
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return setUp(env, endpoint) },
	})
}
