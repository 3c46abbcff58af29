package sandbox_test

import (
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"skiff/internal/sandbox"
)

func TestFaults(t *testing.T) {
	const unavailable = "ServiceUnavailable"
	tests := []struct {
		fault                sandbox.Fault
		sts, s3, lambda, ssm string
	}{
		{sandbox.Deny, "AccessDenied: ", "AccessDenied: ", "AccessDeniedException", "perform: ssm:PutParameter"},
		{sandbox.Throttle, "Throttling: ", "SlowDown", "TooManyRequestsException", "ThrottlingException"},
		{sandbox.Unavailable, unavailable, unavailable, unavailable, unavailable},
		{sandbox.LoseReply, "no reply", "no reply", "no reply", "no reply"},
	}
	f := open(t, "")
	ctx := t.Context()
	for _, test := range tests {
		f.Intercept(func(sandbox.Call) sandbox.Fault { return test.fault })
		f.contains(refusal(sts.NewFromConfig(f.config).GetCallerIdentity(ctx, nil)), test.sts)
		f.contains(refusal(f.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: new("b"), Key: new("k")})), test.s3)
		f.contains(refusal(f.lambda.GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: new("f")})), test.lambda)
		f.contains(refusal(f.ssm.PutParameter(ctx, &ssm.PutParameterInput{Name: new("p"), Value: new("v")})), test.ssm)

		f.Intercept(nil)
		_, err := f.ssm.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: new("p")})
		wasPut := err == nil
		equal(f, wasPut, test.fault == sandbox.LoseReply)
	}
}

func TestCalls(t *testing.T) {
	f := open(t, "")
	ctx := t.Context()
	equal(f, *must(sts.NewFromConfig(f.config).GetCallerIdentity(ctx, nil)).Account, "123456789012")
	f.put("k", []byte("abc"))
	f.contains(refusal(f.lambda.GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: new("f")})), "ResourceNotFound")
	equal(f, f.Calls()[1:], []sandbox.Call{
		{Action: "s3:PutObject", Target: "b/k", Bytes: 3, Write: true},
		{Action: "lambda:GetFunction", Target: "f"},
	})
	f.contains(refusal(f.cfn.ListStackSets(ctx, nil)), "does not support the call ListStackSets")
	f.contains(refusal(f.lambda.ListLayers(ctx, nil)), "does not support the call GET /2018-10-31/layers")
}

func TestCloneSharesNoState(t *testing.T) {
	f := open(t, "")
	f.put("a.zip", zipped("a"))
	f.create(functionTemplate("CodeUri: s3://b/a.zip"))
	clone := connect(t, must(f.Clone()))
	equal(f, clone.code("Fn", ""), "a")
	must(clone.push("b", nil))
	check(clone.Forget())
	equal(f, clone.code("Fn", ""), "b")
	equal(f, f.code("Fn", ""), "a")
}

func TestInterceptMayUseTheCloud(t *testing.T) {
	f := open(t, t.TempDir())
	f.put("a.zip", zipped("a"))
	f.create(functionTemplate("CodeUri: s3://b/a.zip"))
	revision := f.live("").RevisionId
	f.Intercept(func(sandbox.Call) sandbox.Fault {
		f.Intercept(nil)
		must(f.push("rival", nil))
		f.live("")
		equal(f, f.code("Fn", ""), "rival")
		return sandbox.None
	})
	f.contains(refusal(f.push("mine", revision)), "PreconditionFailedException")
}

func TestCloseWaitsForCallsUnderWay(t *testing.T) {
	cloud := must(sandbox.Open(""))
	f := connect(t, cloud)
	arrived := make(chan struct{})
	cutOff := make(chan struct{})
	cloud.Intercept(func(sandbox.Call) sandbox.Fault {
		close(arrived)
		<-cutOff
		return sandbox.None
	})
	var client sync.WaitGroup
	defer client.Wait()
	client.Go(func() {
		defer close(cutOff)
		f.contains(refusal(f.ssm.GetParameter(t.Context(), &ssm.GetParameterInput{Name: new("p")})), "no reply")
	})
	<-arrived
	check(cloud.Close())
	select {
	case <-cutOff:
	default:
		t.Error("Close returned while a call was being served")
	}
}
