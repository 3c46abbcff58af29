package plan

import (
	"slices"

	"skiff/internal/artifact"
)

// chooseAssetKeys has a deploy name each of the CDK's assets where its manifest
// says. An asset leaves that key only if no push and no other deploy could make it live.
func (p *Plan) chooseAssetKeys(in Input, flows verdicts) {
	for _, a := range in.Tree.Artifacts {
		if a.Asset == nil {
			continue
		}
		path := a.ResourcePath
		needsDeploy := slices.ContainsFunc(flows.deploy, func(why reason) bool { return why.Resource == path })
		mustMove := flows.keys[path] == artifact.Rotate || a.Asset.Origin != "" // a save there has no hash yet
		switch {
		case !a.Published.Equal(in.Tree.Deployed.At(a.Stack.Path).Written(a.Path...)):
			p.Keys[path] = artifact.ByContent
		case needsDeploy && mustMove:
			p.Keys[path] = artifact.Rotate
		default:
			p.Keys[path] = artifact.Keep
		}
	}
}
