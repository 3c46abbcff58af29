package lambda

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/internal/nodes"
	"skiff/template"
)

const settingsFlow = "Settings"

// wholeSettings has the properties that UpdateFunctionConfiguration sets, each as one setting.
var wholeSettings = []string{
	"DeadLetterConfig", "Description", "EphemeralStorage", "FileSystemConfigs", "Handler", "ImageConfig", "KmsKeyArn",
	"LoggingConfig", "MemorySize", "Role", "Runtime", "SnapStart", "Timeout", "TracingConfig", "VpcConfig",
}

var functionDefaults = flow.Literal(`{
	"Description": "", "EphemeralStorage": {"Size": 512}, "MemorySize": 128, "SnapStart": {"ApplyOn": "None"},
	"Timeout": 3, "TracingConfig": {"Mode": "PassThrough"}
}`)

// functionResets turn off the settings that have no default, since Lambda keeps what a call omits.
var functionResets = flow.Literal(`{
	"DeadLetterConfig": {"TargetArn": ""}, "FileSystemConfigs": [], "Handler": "", "ImageConfig": {}, "KmsKeyArn": "",
	"VpcConfig": {"SecurityGroupIds": [], "SubnetIds": []}
}`)

// Settings is the flow that swaps the settings which a function's versions freeze.
func (c *Client) Settings() flow.Flow {
	claims := flow.Claims{Name: settingsFlow, Type: functionType, Hot: append(slices.Clip(wholeSettings), "Environment")}
	return c.swapping(claims, func(f function, latest version, _ flow.Target) flow.Swap {
		swapper := flow.Swapper{Flatten: f.written, Canonical: sortNetwork, Apply: f.applySettings, IsOwn: flow.Always}
		return flow.Swap{Swapper: swapper, Live: f.settings(latest), Unsettled: !latest.settled()}
	})
}

// swapping returns the flow of a swap that always looks, as the function is read for its code anyway.
func (c *Client) swapping(claims flow.Claims, swap func(function, version, flow.Target) flow.Swap) flow.Flow {
	observe := func(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
		f := c.function(reads, t)
		latest, err := f.latest(ctx)
		if err != nil {
			return nil, err
		}
		live := swap(f, latest, t)
		live.Claims = claims
		return live, nil
	}
	return flow.Flow{Claims: claims, Observe: observe}
}

// unlisted wraps the flow of what a listing leaves out, which is worth a read of its own only if a swap is in play.
func (c *Client) unlisted(swaps flow.Flow) flow.Flow {
	observe := func(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
		f := c.function(reads, t)
		latest, err := f.latest(ctx)
		if err != nil {
			return nil, err
		}
		needed := swaps.MaySwap(t) || t.Tree.Record.Incomplete
		if latest.listed && !needed {
			return nil, nil
		}
		if _, err := f.whole(ctx); err != nil {
			return nil, err
		}
		return swaps.Observe(ctx, reads, t)
	}
	return flow.Flow{Claims: swaps.Claims, Observe: observe}
}

// flatten returns the settings in some properties, in the form in which they are compared.
func (f function) flatten(properties *template.Node) flow.Settings {
	return sortNetwork(f.written(properties))
}

func (f function) written(properties *template.Node) flow.Settings {
	all := functionDefaults().With(flow.Pick(properties, wholeSettings...))
	all["VpcConfig"] = network(all["VpcConfig"])
	all["LoggingConfig"] = logging(all["LoggingConfig"], f.name)

	// Managed Instances and durable functions have defaults of their own.
	isManaged := properties.Get("CapacityProviderConfig") != nil || properties.Get("SAM.CapacityProviderConfig") != nil
	if isManaged && properties.Get("MemorySize") == nil {
		all["MemorySize"] = flow.Unknown(all["MemorySize"])
	}
	mayLogJSON := isManaged || properties.Get("DurableConfig") != nil
	if mayLogJSON && properties.Get("LoggingConfig", "LogFormat") == nil {
		all["LoggingConfig"] = flow.Unknown(all["LoggingConfig"])
	}
	if queue := properties.Get("DeadLetterQueue"); queue != nil { // which only SAM can expand
		all["DeadLetterConfig"] = flow.Unknown(queue)
	}

	environment := properties.Get("Environment")
	if !nodes.IsCall(environment) {
		environment = environment.Get("Variables")
	}
	variables := flow.Settings{}
	variables.AddMap("Environment", environment)
	for name, value := range variables {
		all[name] = asText(value)
	}
	return all
}

// asText returns a value as CloudFormation passes it to Lambda, or as a call if that is not known.
func asText(value *template.Node) *template.Node {
	if flow.MayBeRespelled(value) || nodes.IsCollection(value) {
		return flow.Unknown(value)
	}
	return template.NewString(value.Text)
}

func network(config *template.Node) *template.Node {
	config = config.With(nil, "VpcId")
	if config.Get("Ipv6AllowedForDualStack").Scalar() == "false" {
		config = config.With(nil, "Ipv6AllowedForDualStack")
	}
	return flow.Compact(config)
}

// sortNetwork puts subnets and security groups, which Lambda lists in any order, in one.
func sortNetwork(written flow.Settings) flow.Settings {
	config := written["VpcConfig"]
	if config == nil {
		return written
	}
	for _, ids := range []string{"SecurityGroupIds", "SubnetIds"} {
		config = config.With(flow.Sorted(config.Get(ids)), ids)
	}
	return written.With(flow.Settings{"VpcConfig": config})
}

func logging(config *template.Node, function string) *template.Node {
	config = flow.OrDefault(config, "Text", "LogFormat")
	config = flow.OrDefault(config, "/aws/lambda/"+function, "LogGroup")
	if config.Get("LogFormat").Scalar() == "JSON" {
		config = flow.OrDefault(config, "INFO", "ApplicationLogLevel")
		config = flow.OrDefault(config, "INFO", "SystemLogLevel")
	}
	return config
}

// settings returns a version's settings, as flatten spells them.
func (f function) settings(v version) flow.Settings {
	reply := flow.Encode(v.FunctionConfiguration)
	reply = reply.With(reply.Get("KMSKeyArn"), "KmsKeyArn")
	reply = reply.With(reply.Get("ImageConfigResponse", "ImageConfig"), "ImageConfig")
	reply = reply.With(nil, "SnapStart", "OptimizationStatus")
	all := f.flatten(reply)
	for name, value := range v.variables() { // which may be empty
		all["Environment."+name] = template.NewString(value)
	}
	if failure := reply.Get("Environment", "Error"); failure != nil {
		all["Environment"] = flow.Unknown(failure)
	}
	return all
}

func (f function) applySettings(ctx context.Context, _ flow.Target, _, changes flow.Settings) error {
	done := func(v version) bool {
		live := f.settings(v)
		return len(live.Differences(sortNetwork(live.With(changes)))) == 0
	}
	return f.update(ctx, done, func(v version) error {
		input, err := f.configuration(v, changes)
		if err != nil {
			return err
		}
		return awaitRole(ctx, func() error {
			_, err := f.api.UpdateFunctionConfiguration(ctx, input)
			return err
		})
	})
}

func (f function) configuration(v version, changes flow.Settings) (*lambda.UpdateFunctionConfigurationInput, error) {
	whole := changes.Only(wholeSettings...)
	if whole["VpcConfig"] != nil {
		whole["VpcConfig"] = flow.OrDefault(whole["VpcConfig"], "false", "Ipv6AllowedForDualStack")
	}
	input := &lambda.UpdateFunctionConfigurationInput{FunctionName: &f.name, RevisionId: v.RevisionId}
	if err := flow.Decode(whole.Resetting(functionResets()), input); err != nil {
		return nil, err
	}
	changed := changes.Group("Environment")
	if len(changed) == 0 {
		return input, nil
	}
	if failure := f.settings(v)["Environment"]; failure != nil {
		return nil, errors.New("its variables cannot be read: " + failure.Get("Fn::Unknown", "Message").Scalar())
	}
	variables := map[string]string{} // Lambda replaces them whole
	maps.Copy(variables, v.variables())
	for name, value := range changed {
		delete(variables, name)
		if value != nil {
			variables[name] = value.Text
		}
	}
	input.Environment = &types.Environment{Variables: variables}
	return input, nil
}

// awaitRole repeats a call that Lambda refuses for want of a right, since a swap may just have granted that.
func awaitRole(ctx context.Context, call func() error) error {
	const propagation = 20 * time.Second
	began := time.Now()
	return awsclient.Poll(ctx, "the function's role", 2*propagation, func() (bool, error) {
		err := call()
		blamesRole := awsclient.Is(err, "InvalidParameterValueException") && strings.Contains(err.Error(), " role ")
		if blamesRole && time.Since(began) < propagation {
			return false, nil
		}
		return true, err
	})
}
