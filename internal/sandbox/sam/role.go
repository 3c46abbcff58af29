package sam

import (
	"cmp"
	"strings"

	"skiff/template"
)

// templateActions has what some of SAM's policy templates allow, in short.
var templateActions = map[string]string{
	"DynamoDBCrudPolicy":   "dynamodb:GetItem dynamodb:Query dynamodb:PutItem dynamodb:UpdateItem dynamodb:DeleteItem",
	"DynamoDBReadPolicy":   "dynamodb:GetItem dynamodb:Query",
	"LambdaInvokePolicy":   "lambda:InvokeFunction",
	"S3ReadPolicy":         "s3:GetObject s3:ListBucket",
	"SQSSendMessagePolicy": "sqs:SendMessage*",
}

// role returns the ARN of a resource's role, which it makes if none is given.
func (t *transform) role(res template.Resource) *template.Node {
	if given := res.Properties.Get("Role"); given != nil {
		return given
	}
	return t.addRole(res, res.ID+"Role")
}

// addRole makes a role as skiff works it out, with stand-ins for what is left to SAM. It returns the ARN.
func (t *transform) addRole(source template.Resource, id string) *template.Node {
	role, _ := t.roles.Resource(id)
	t.add(source, id, "AWS::IAM::Role", fillIn(role.Properties, ""))
	return getAtt(id, "Arn")
}

// fillIn replaces each value that only SAM can compute. Key is the nearest above n.
func fillIn(n *template.Node, key string) *template.Node {
	written := n.Get("Fn::SAM")
	switch {
	case n == nil:
		return nil
	case written != nil && key == "PolicyDocument":
		return policyTemplate(written)
	case written.Is(template.String) && key == "ManagedPolicyArns":
		return text("arn:aws:iam::aws:policy/" + written.Text)
	case written != nil:
		return ref("AWS::NoValue")
	}
	filled := &template.Node{Kind: n.Kind, Text: n.Text}
	for _, item := range n.Items {
		filled.Items = append(filled.Items, fillIn(item, key))
	}
	for _, f := range n.Fields {
		below := f.Key
		if strings.HasPrefix(below, "Fn::") {
			below = key
		}
		filled.Fields = append(filled.Fields, template.Field{Key: f.Key, Value: fillIn(f.Value, below)})
	}
	return filled
}

// policyTemplate allows a template's actions, or one that is named for it, on its arguments.
func policyTemplate(written *template.Node) *template.Node {
	statements := template.NewList()
	for _, call := range written.Entries() {
		actions := template.NewList()
		for action := range strings.FieldsSeq(cmp.Or(templateActions[call.Key], "sandbox:"+call.Key)) {
			actions.Items = append(actions.Items, text(action))
		}
		resources := template.NewList()
		for _, argument := range call.Value.Entries() {
			resources.Items = append(resources.Items, argument.Value)
		}
		statement := object{"Effect": text("Allow"), "Action": actions, "Resource": resources}
		statements.Items = append(statements.Items, statement.node())
	}
	return object{"Statement": statements}.node()
}
