package main_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/archive"
	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/cli"
	"skiff/internal/sandbox"
)

// Unless a script says otherwise, its samconfig.toml names this stack and bucket.
const (
	stack  = "app"
	bucket = "artifacts"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"skiff": func() { os.Exit(cli.Main(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// An account is the cloud of one script.
type account struct {
	*sandbox.Cloud
	shown int // calls
}

func accountOf(ts *testscript.TestScript) *account { return ts.Value("account").(*account) }

func (a *account) cfg() aws.Config { return a.Config("") }

type command = func(ts *testscript.TestScript, neg bool, args []string)

func TestScripts(t *testing.T) {
	all := commands()
	maps.Copy(all, directCommands())
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", Cmds: all, RequireExplicitExec: true,
		Condition: func(name string) (bool, error) { // [ci] is where nothing may be skipped
			if name != "ci" {
				return false, fmt.Errorf("unknown condition %s", name)
			}
			return os.Getenv("CI") != "", nil
		},
		Setup: func(env *testscript.Env) error {
			cloud, err := sandbox.Open("")
			if err != nil {
				return err
			}
			env.Defer(func() {
				if err := cloud.Close(); err != nil {
					env.T().Fatal(err)
				}
			})
			env.Values["account"] = &account{Cloud: cloud}
			return setUp(env, cloud.URL())
		},
	})
}

func setUp(env *testscript.Env, endpoint string) error {
	repository, err := os.Getwd()
	if err != nil {
		return err
	}
	env.Vars = slices.Concat(env.Vars, offline(endpoint), []string{"HOME=" + env.WorkDir + "/.home", "REPOSITORY=" + repository, "GORACE=atexit_sleep_ms=0"})
	config := env.WorkDir + "/samconfig.toml"
	if _, err := os.Stat(config); err == nil {
		return nil
	}
	return os.WriteFile(config, fmt.Appendf(nil, "version = 0.1\n[default.global.parameters]\nstack_name = %q\ns3_bucket = %q\n", stack, bucket), 0o644)
}

func commands() map[string]command {
	ctx := context.Background()
	return map[string]command{
		// replace FILE OLD NEW edits a file.
		"replace": func(ts *testscript.TestScript, _ bool, args []string) {
			text := ts.ReadFile(args[0])
			if !strings.Contains(text, args[1]) {
				ts.Fatalf("%s has no %q", args[0], args[1])
			}
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], strings.ReplaceAll(args[2], `\n`, "\n"))), 0o644))
		},
		// copy DIR copies a folder's contents here.
		"copy": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(args[0])))
		},
		// calls prints the calls since it last ran: "write s3:PutObject bucket/key 120".
		"calls": func(ts *testscript.TestScript, _ bool, _ []string) {
			a := accountOf(ts)
			calls := a.Calls()
			out := ts.Stdout()
			for _, call := range calls[a.shown:] {
				fmt.Fprintln(out, map[bool]string{true: "write", false: "read"}[call.Write], call.Action, call.Target, call.Bytes)
			}
			a.shown = len(calls)
		},
		// deny [ACTION] refuses one action from now on, or none.
		"deny": func(ts *testscript.TestScript, _ bool, args []string) {
			accountOf(ts).Intercept(func(call sandbox.Call) sandbox.Fault {
				if slices.Contains(args, call.Action) {
					return sandbox.Deny
				}
				return sandbox.None
			})
		},
		// live PATH [QUALIFIER] prints a function's files, then its layers'.
		"live": func(ts *testscript.TestScript, _ bool, args []string) {
			fmt.Fprint(ts.Stdout(), accountOf(ts).files(args[0], strings.Join(args[1:], "")))
		},
		// await PATH REGEXP waits until what live prints matches; await -file FILE REGEXP, until a file does.
		"await": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(awsclient.Poll(ctx, strings.Join(args, " "), 30*time.Second, func() (bool, error) {
				if args[0] == "-file" {
					text, _ := os.ReadFile(ts.MkAbs(args[1]))
					return regexp.Match(args[2], text)
				}
				return regexp.MatchString(args[1], accountOf(ts).files(args[0], ""))
			}))
		},
		// physical PATH VARIABLE puts a resource's physical id in a variable.
		"physical": func(ts *testscript.TestScript, _ bool, args []string) {
			id := accountOf(ts).Physical(stack, args[0])
			if id == "" {
				ts.Fatalf("the stack has no %s", args[0])
			}
			ts.Setenv(args[1], id)
		},
		// served PATH STAGE prints what an API's stage serves.
		"served": func(ts *testscript.TestScript, _ bool, args []string) {
			fmt.Fprint(ts.Stdout(), accountOf(ts).Served(accountOf(ts).Physical(stack, args[0]), args[1]))
		},
		"age": func(ts *testscript.TestScript, _ bool, args []string) {
			span, err := time.ParseDuration(args[0])
			ts.Check(err)
			accountOf(ts).Age(span)
		},
		"status": func(ts *testscript.TestScript, _ bool, args []string) { accountOf(ts).SetStatus(stack, args[0]) },
		"failnext": func(ts *testscript.TestScript, _ bool, args []string) {
			accountOf(ts).FailNextUpdate(accountOf(ts).Physical(stack, args[0]))
		},
		"addlog": func(ts *testscript.TestScript, _ bool, args []string) {
			accountOf(ts).AddLog("/aws/lambda/"+accountOf(ts).Physical(stack, args[0]), args[1])
		},
		// random FILE MEGABYTES writes a file that does not compress.
		"random": func(ts *testscript.TestScript, _ bool, args []string) {
			size, err := strconv.Atoi(args[1])
			ts.Check(err)
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), noise(size<<20), 0o644))
		},
		// zip ZIP FILE writes a zip of one file.
		"zip": func(ts *testscript.TestScript, _ bool, args []string) {
			var zip bytes.Buffer
			ts.Check(archive.Write(ctx, &zip, []archive.Entry{archive.Literal(args[1], []byte(ts.ReadFile(args[1])))}))
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), zip.Bytes(), 0o644))
		},
		// image FILE TEXT writes an image archive.
		"image": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(writeImage(ts.MkAbs(args[0]), args[1]))
		},
		// object KEY [FILE] prints an object of the bucket, or puts a file there.
		"object": func(ts *testscript.TestScript, neg bool, args []string) {
			client := artifact.NewStore(accountOf(ts).cfg(), nil).S3
			if len(args) == 2 {
				_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucket), Key: &args[0], Body: strings.NewReader(ts.ReadFile(args[1]))})
				ts.Check(err)
				return
			}
			reply, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: new(bucket), Key: &args[0]})
			if (err != nil) != neg {
				ts.Fatalf("reading %s: %v", args[0], err)
			} else if err == nil {
				_, err = io.Copy(ts.Stdout(), reply.Body)
				ts.Check(err)
			}
		},
		// aws OPERATION JSON makes a call as someone else would, and prints the reply.
		"aws": func(ts *testscript.TestScript, _ bool, args []string) {
			cfg := accountOf(ts).cfg()
			functions, stacks := lambda.NewFromConfig(cfg), cloudformation.NewFromConfig(cfg)
			map[string]func(*testscript.TestScript, string){
				"CreateStack":                 operation(stacks.CreateStack),
				"DescribeStacks":              operation(stacks.DescribeStacks),
				"GetTemplate":                 operation(stacks.GetTemplate),
				"UpdateTerminationProtection": operation(stacks.UpdateTerminationProtection),
				"DeleteFunction":              operation(functions.DeleteFunction),
				"GetFunction":                 operation(functions.GetFunction),
				"UpdateAlias":                 operation(functions.UpdateAlias),
				"UpdateFunctionConfiguration": operation(functions.UpdateFunctionConfiguration),
				"DescribeStateMachine":        operation(sfn.NewFromConfig(cfg).DescribeStateMachine),
				"UpdateStateMachine":          operation(sfn.NewFromConfig(cfg).UpdateStateMachine),
				"PutParameter":                operation(ssm.NewFromConfig(cfg).PutParameter),
			}[args[0]](ts, args[1])
		},
	}
}

var reference = regexp.MustCompile(`<(\S+?)>|@\S+@`)

// operation makes a call from JSON, in which <Path> is a resource's physical
// id and @file@ is a file's text.
func operation[In, Out, Options any](call func(context.Context, *In, ...func(*Options)) (Out, error)) func(*testscript.TestScript, string) {
	return func(ts *testscript.TestScript, text string) {
		text = reference.ReplaceAllStringFunc(text, func(match string) string {
			if name := match[1 : len(match)-1]; match[0] == '<' {
				return accountOf(ts).Physical(stack, name)
			}
			return strconv.Quote(ts.ReadFile(match[1 : len(match)-1]))
		})
		input := new(In)
		ts.Check(json.Unmarshal([]byte(text), input))
		reply, err := call(context.Background(), input)
		ts.Check(err)
		ts.Check(json.NewEncoder(ts.Stdout()).Encode(reply))
	}
}

func (a *account) files(path, qualifier string) string {
	var out bytes.Buffer
	code, layers := a.FunctionFiles(a.Physical(stack, path), qualifier)
	for i, files := range append([]map[string]string{code}, layers...) {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(&out, "%s %s: %.100q\n", map[bool]string{true: "code", false: "layer" + strconv.Itoa(i)}[i == 0], name, strings.TrimSpace(files[name]))
		}
	}
	return out.String()
}
