package lambda

import (
	"cmp"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

// controls are the settings that have calls of their own. The zero value has the defaults.
type controls struct {
	RecursiveLoop           types.RecursiveLoop
	RuntimeManagementConfig runtimeUpdates // of $LATEST; the sandbox keeps none for a version
}

type runtimeUpdates struct {
	UpdateRuntimeOn   types.UpdateRuntimeOn
	RuntimeVersionArn *string
}

// apply sends only what the template changed.
func (s *controls) apply(c wire.Change, isNew bool) {
	given := wire.Decode[controls](c.Properties)
	if isNew || c.Changes("RecursiveLoop") {
		s.RecursiveLoop = given.RecursiveLoop
	}
	if isNew || c.Changes("RuntimeManagementConfig") {
		s.RuntimeManagementConfig = given.RuntimeManagementConfig
	}
}

func getRecursion(
	r *wire.Region, in *sdk.GetFunctionRecursionConfigInput,
) (*sdk.GetFunctionRecursionConfigOutput, error) {
	f, _, err := findFunction(r, *in.FunctionName)
	if err != nil {
		return nil, err
	}
	loop := cmp.Or(f.Controls.RecursiveLoop, types.RecursiveLoopTerminate)
	return &sdk.GetFunctionRecursionConfigOutput{RecursiveLoop: loop}, nil
}

func putRecursion(r *wire.Region, in *sdk.PutFunctionRecursionConfigInput) (*wire.Empty, error) {
	f, err := findIdle(r, in.FunctionName, nil)
	if err != nil {
		return nil, err
	}
	f.Controls.RecursiveLoop = in.RecursiveLoop
	return nil, nil
}

func getRuntimeUpdates(
	r *wire.Region, in *sdk.GetRuntimeManagementConfigInput,
) (*sdk.GetRuntimeManagementConfigOutput, error) {
	f, _, err := findFunction(r, *in.FunctionName)
	if err != nil {
		return nil, err
	}
	updates := f.Controls.RuntimeManagementConfig
	out := &sdk.GetRuntimeManagementConfigOutput{
		FunctionArn:     new(f.arn()),
		UpdateRuntimeOn: cmp.Or(updates.UpdateRuntimeOn, types.UpdateRuntimeOnAuto),
	}
	if out.UpdateRuntimeOn == types.UpdateRuntimeOnManual {
		out.RuntimeVersionArn = updates.RuntimeVersionArn
	}
	return out, nil
}

func putRuntimeUpdates(r *wire.Region, in *sdk.PutRuntimeManagementConfigInput) (*wire.Empty, error) {
	f, err := findIdle(r, in.FunctionName, nil)
	if err != nil {
		return nil, err
	}
	if in.UpdateRuntimeOn == types.UpdateRuntimeOnManual && in.RuntimeVersionArn == nil {
		return nil, invalidValue("The Manual mode needs a RuntimeVersionArn")
	}
	f.Controls.RuntimeManagementConfig = runtimeUpdates{in.UpdateRuntimeOn, in.RuntimeVersionArn}
	f.setUpdateStatus(types.LastUpdateStatusInProgress)
	return nil, nil
}
