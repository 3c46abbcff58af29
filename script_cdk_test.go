package main_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/template"
)

// hasCDK reports whether Node.js finds the CDK's library, as it does after .ci/toolchains.
func hasCDK() bool {
	return exec.Command("node", "--eval", "require.resolve('aws-cdk-lib')").Run() == nil
}

// assynthesized checks that the stack is as "cdk deploy" would leave it: it has the
// template in cdk.out, and each file asset is published with the content that was hashed.
func checkAsSynthesized(ts *testscript.TestScript, _ bool, _ []string) {
	ctx := context.Background()
	a := accountOf(ts)
	stacks := cloudformation.NewFromConfig(a.cfg())
	reply, err := stacks.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: new(stack)})
	ts.Check(err)
	deployed, err := template.Parse("deployed", []byte(*reply.TemplateBody))
	ts.Check(err)
	synthesized, err := template.ReadFile(ts.MkAbs("cdk.out/app.template.json"))
	ts.Check(err)
	if diff := cmp.Diff(synthesized.Root.String(), deployed.Root.String()); diff != "" {
		ts.Fatalf("-synthesized +deployed:\n%s", diff)
	}
	for _, asset := range fileAssets(ts) {
		object, err := a.s3().GetObject(ctx, &s3.GetObjectInput{Bucket: &asset.bucket, Key: &asset.key})
		ts.Check(err)
		data, err := io.ReadAll(object.Body)
		ts.Check(err)
		if diff := diffAsset(ts, asset.path, asset.packaging, data); diff != "" {
			ts.Fatalf("%s: -hashed +published:\n%s", asset.key, diff)
		}
	}
}

// cdkdeploy publishes cdk.out and creates its stack, as another tool would.
func deployAssembly(ts *testscript.TestScript, _ bool, _ []string) {
	for _, asset := range fileAssets(ts) {
		var body bytes.Buffer
		if asset.packaging == "zip" {
			zipped := zip.NewWriter(&body)
			ts.Check(zipped.AddFS(os.DirFS(asset.path)))
			ts.Check(zipped.Close())
		} else {
			body.WriteString(ts.ReadFile(asset.path))
		}
		input := &s3.PutObjectInput{Bucket: &asset.bucket, Key: &asset.key, Body: bytes.NewReader(body.Bytes())}
		_, err := accountOf(ts).s3().PutObject(context.Background(), input)
		ts.Check(err)
	}
	const input = `{"StackName": "app", "TemplateBody": @cdk.out/app.template.json@, "Capabilities": ["CAPABILITY_IAM"]}`
	callAWS(ts, false, []string{"CreateStack", input})
	for range 3 { // the sandbox ends an operation once it has been read
		callAWS(ts, false, []string{"DescribeStacks", `{"StackName": "app"}`})
	}
}

type fileAsset struct{ path, packaging, bucket, key string }

func fileAssets(ts *testscript.TestScript) (all []fileAsset) {
	var manifest struct {
		Files map[string]struct {
			Source       struct{ Path, Packaging string }
			Destinations map[string]struct{ BucketName, ObjectKey string }
		}
	}
	fill := strings.NewReplacer("${AWS::AccountId}", "123456789012", "${AWS::Region}", "us-east-1")
	ts.Check(json.Unmarshal([]byte(fill.Replace(ts.ReadFile("cdk.out/app.assets.json"))), &manifest))
	for _, asset := range manifest.Files {
		path := ts.MkAbs(filepath.Join("cdk.out", asset.Source.Path))
		for _, d := range asset.Destinations {
			all = append(all, fileAsset{path, asset.Source.Packaging, d.BucketName, d.ObjectKey})
		}
	}
	return all
}

func diffAsset(ts *testscript.TestScript, source, packaging string, published []byte) string {
	if packaging != "zip" {
		return cmp.Diff(ts.ReadFile(source), string(published))
	}
	zipped, err := zip.NewReader(bytes.NewReader(published), int64(len(published)))
	ts.Check(err)
	return cmp.Diff(readAll(ts, os.DirFS(source)), readAll(ts, zipped))
}

func readAll(ts *testscript.TestScript, folder fs.FS) map[string]string {
	files := map[string]string{}
	ts.Check(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		files[name] = string(data)
		return err
	}))
	return files
}
