package change

import (
	"cmp"
	"strings"

	"skiff/template"
)

// exposing has, by type, the properties that say who can reach a resource from outside.
var exposing = map[string]string{
	"AWS::ApiGateway::Method":                   "HttpMethod AuthorizationType AuthorizerId ApiKeyRequired",
	"AWS::ApiGateway::RestApi":                  "Auth EndpointConfiguration Cors",
	"AWS::ApiGatewayV2::Api":                    "Auth CorsConfiguration",
	"AWS::ApiGatewayV2::Route":                  "RouteKey AuthorizationType AuthorizerId",
	"AWS::AppSync::GraphQLApi":                  "AuthenticationType AdditionalAuthenticationProviders Visibility",
	"AWS::CloudFront::Distribution":             "DistributionConfig.Enabled DistributionConfig.WebACLId",
	"AWS::Cognito::IdentityPool":                "AllowUnauthenticatedIdentities",
	"AWS::Cognito::UserPool":                    "AdminCreateUserConfig.AllowAdminCreateUserOnly",
	"AWS::ElasticLoadBalancingV2::LoadBalancer": "Scheme",
	"AWS::Lambda::Function":                     "FunctionUrlConfig.AuthType FunctionUrlConfig.Cors",
	"AWS::Lambda::Url":                          "AuthType Cors",
	"AWS::RDS::DBCluster":                       "PubliclyAccessible",
	"AWS::RDS::DBInstance":                      "PubliclyAccessible",
	"AWS::Redshift::Cluster":                    "PubliclyAccessible",
	"AWS::S3::Bucket": "AccessControl PublicAccessBlockConfiguration WebsiteConfiguration " +
		"CorsConfiguration",
	"AWS::Serverless::GraphQLApi": "Auth",
}

// exposure finds what can be reached from outside, beside what statements open to anyone.
func (rd *reader) exposure(resourceType string, properties *template.Node) {
	for property := range strings.FieldsSeq(exposing[resourceType]) {
		if value := cmp.Or(properties.Get(strings.Split(property, ".")...), properties.Get("SAM."+property)); value != nil {
			rd.add(true, property+" "+text(value))
		}
	}
	for _, event := range properties.Get("Events").Entries() {
		if kind := event.Value.Get("Type").Scalar(); kind == "Api" || kind == "HttpApi" {
			rd.event(event.Value.Get("Properties"), properties.Get("SAM.Globals."+kind))
		}
	}
	body := properties.Get("Body")
	for _, route := range body.Get("paths").Entries() {
		for _, method := range route.Value.Entries() {
			if method.Value.Is(template.Map) {
				own := cmp.Or(method.Value.Get("security"), method.Value.Get("x-amazon-apigateway-auth"))
				security := cmp.Or(text(cmp.Or(own, body.Get("security"))), "none of its own")
				verb := strings.TrimSuffix(strings.TrimPrefix(method.Key, "x-amazon-apigateway-"), "-method")
				rd.add(true, "route "+strings.ToUpper(verb)+" "+route.Key+", security: "+security)
			}
		}
	}
	rules := properties.Get("SecurityGroupIngress")
	if resourceType == "AWS::EC2::SecurityGroupIngress" {
		rules = properties
	}
	rd.each(rules, func(rule *template.Node) {
		isOpen := strings.HasSuffix(cmp.Or(rule.Get("CidrIp"), rule.Get("CidrIpv6")).Scalar(), "/0")
		rd.add(isOpen, "ingress "+text(rule.With(nil, "Description")))
	})
}

// event adds the route of an Api or HttpApi event. Globals are those of its implicit API.
func (rd *reader) event(event, globals *template.Node) {
	auth := cmp.Or(text(globals.Get("Auth")), "none")
	if api := cmp.Or(event.Get("RestApiId"), event.Get("ApiId")); api != nil {
		auth = "that of the API " + text(api)
		globals = nil
	}
	auth = cmp.Or(text(event.Get("Auth")), auth)
	for _, property := range []string{"Cors", "CorsConfiguration", "EndpointConfiguration"} {
		if value := globals.Get(property); value != nil {
			rd.add(true, property+" "+text(value))
		}
	}
	method := strings.ToUpper(cmp.Or(text(event.Get("Method")), "any"))
	rd.add(true, "route "+method+" "+cmp.Or(text(event.Get("Path")), "$default")+", auth: "+auth)
}
