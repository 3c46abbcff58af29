package main_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/awsclient"
)

// TestPolicy holds the documented IAM policy to the calls in the source: no fewer, and no more.
func TestPolicy(t *testing.T) {
	services := map[string]string{
		"apigateway":     "API Gateway",
		"apigatewayv2":   "ApiGatewayV2",
		"appsync":        "AppSync",
		"cfn":            "CloudFormation",
		"cloudwatch":     "CloudWatch",
		"cloudfront":     "CloudFront",
		"cloudwatchlogs": "CloudWatch Logs",
		"ecr":            "ECR",
		"emrcontainers":  "EMR containers",
		"iam":            "IAM",
		"sqs":            "SQS",
		"eventbridge":    "EventBridge",
		"lambda":         "Lambda",
		"s3":             "S3",
		"scheduler":      "Scheduler",
		"signer":         "signer",
		"sfn":            "SFN",
		"ssm":            "SSM",
		"sts":            "STS",
		"secretsmanager": "Secrets Manager",
	}
	// What libraries call for skiff, and what AWS checks beside a call's own action.
	needed := []string{
		"s3:AbortMultipartUpload", "s3:GetObjectVersion", "iam:PassRole", "emr-containers:TagResource",
		"lambda:ListTags",
		"ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:CompleteLayerUpload",
		"ecr:GetDownloadUrlForLayer", "ecr:InitiateLayerUpload", "ecr:PutImage", "ecr:UploadLayerPart",
		// The companion stack has no role of its own.
		"ecr:CreateRepository", "ecr:DescribeRepositories", "ecr:SetRepositoryPolicy", "ecr:TagResource",
	}
	call := regexp.MustCompile(`\b([a-z0-9]+)\.(\w+)Input\{`)
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "sandbox" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range call.FindAllStringSubmatch(string(source), -1) {
			if service, ok := services[match[1]]; ok {
				needed = append(needed, awsclient.Action(service, match[2]))
			} else if match[1] != "transfermanager" && match[1] != "types" {
				t.Errorf("%s calls %s, a service that this test does not know", path, match[1])
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile("docs/iam-policy.json")
	if err != nil {
		t.Fatal(err)
	}
	var policy struct{ Statement []struct{ Action []string } }
	if err := json.Unmarshal(text, &policy); err != nil {
		t.Fatal(err)
	}
	var allowed []string
	for _, statement := range policy.Statement {
		allowed = append(allowed, statement.Action...)
	}
	slices.Sort(needed)
	slices.Sort(allowed)
	if diff := cmp.Diff(slices.Compact(needed), slices.Compact(allowed)); diff != "" {
		t.Errorf("-needed +allowed:\n%s", diff)
	}
}
