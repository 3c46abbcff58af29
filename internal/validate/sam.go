package validate

import (
	"slices"
	"strings"

	"skiff/internal/sam"
	"skiff/template"
)

// ownProperties stay on the main resource that SAM makes, or on one that it waits for.
// The others go to resources such as a stage or a permission, which close no cycle.
const ownProperties = "DeadLetterQueue Definition DefinitionBody DefinitionSubstitutions Description Environment " +
	"FileSystemConfigs FunctionName KmsKeyArn Layers LoggingConfig Name Parameters Policies Role VpcConfig"

// walkSAM is walk for the properties of one of SAM's resources.
func (c *checker) walkSAM(at place, r template.Resource) {
	own := strings.Fields(ownProperties)
	for key, value := range entries(r.Properties) {
		here := at
		if !slices.Contains(own, key) {
			here.owner = ""
		}
		if isDropped(r, key) {
			here.use = unused
		}
		c.walk(here, value)
	}
	for _, event := range entries(r.Properties.Get("Events")) {
		at.owner = sam.EventSource(event)
		source, _ := c.stack.Template.Resource(at.owner)
		hasDefinition := source.Properties.Get("DefinitionUri") != nil || source.Properties.Get("DefinitionBody") != nil
		if !hasDefinition { // else the definition says what the API calls
			c.need(at, keyLine(event), r.ID)
		}
	}
}

// isDropped reports whether SAM may leave a property out of all that it makes, so that CloudFormation never sees it.
func isDropped(r template.Resource, property string) bool {
	switch property {
	case "AssumeRolePolicyDocument", "PermissionsBoundary", "Policies", "RolePath":
		return r.Properties.Get("Role") != nil
	case "DeploymentPreference":
		return strings.EqualFold(r.Properties.Get(property, "Enabled").Scalar(), "false")
	}
	return property == "PropagateTags" || property == "PublishLambdaVersion"
}
