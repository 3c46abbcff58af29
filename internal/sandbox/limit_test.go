package sandbox_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
)

const tooLarge = "Function code combined with layers exceeds the maximum allowed size"

func TestTimeoutLimit(t *testing.T) {
	for properties, limit := range map[string]int32{"": 1800, onManagedInstances: 5400} {
		f := openWithReleases(t)
		f.create(functionTemplate(properties + "CodeUri: s3://b/1"))
		in := &lambda.UpdateFunctionConfigurationInput{FunctionName: new("fn"), Timeout: new(limit + 1)}
		f.contains(refusal(f.lambda.UpdateFunctionConfiguration(t.Context(), in)), "Timeout must be")
		in.Timeout = &limit
		must(f.lambda.UpdateFunctionConfiguration(t.Context(), in))
	}
}

func TestUnzippedSizeIsCheckedAtEachCall(t *testing.T) {
	f := openWithReleases(t)
	f.SetUnzippedLimit(100)
	large := strings.Repeat("x", 60)
	f.put("large", zipped(large))
	f.create(functionTemplate("CodeUri: s3://b/large"))
	f.contains(refusal(f.push(large+large, nil)), "Unzipped size must be smaller than 100 bytes")

	layer := f.publishLayer(large)
	f.contains(refusal(f.attach(layer)), tooLarge)
	f.update(functionTemplate(`CodeUri: s3://b/1, Layers: ["`+layer+`"]`), "UPDATE_ROLLBACK_COMPLETE")
	f.contains(f.failures("app")[0], tooLarge)

	must(f.push("small", nil))
	f.live("")
	must(f.attach(layer))
	f.live("")
	f.contains(refusal(f.push(large[:40], nil)), tooLarge)
	must(f.push(large[:39], nil))
}

func TestReleasedLayersCountTowardsTheSize(t *testing.T) {
	f := open(t, releasedSandbox(t))
	f.SetUnzippedLimit(uint64(len("shared = 1\n") + len("ab")))
	f.contains(refusal(f.push("ab", nil)), tooLarge)
	must(f.push("a", nil))
}
