package main_test

import (
	"crypto/rand"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var onAWS = flag.Bool("aws", false, "let TestSmoke create and delete a stack with the credentials in the environment")

// TestSmoke runs one of the scripts on a real account.
func TestSmoke(t *testing.T) {
	if !*onAWS {
		t.Skip("needs -aws")
	}
	name := "skiff-smoke-" + strings.ToLower(rand.Text()[:8])
	t.Logf("if this fails, run: skiff delete --stack-name %s", name)
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/script/smoke.txtar"}, Cmds: commands(), RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			repository, err := os.Getwd()
			env.Vars = append(append(os.Environ(), "WORK="+env.WorkDir), "REPOSITORY="+repository, "SUFFIX="+name[len("skiff-smoke"):])
			return err
		},
	})
}
