package sandbox

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/archive"
)

// version finds a version by number or alias. No qualifier means $LATEST.
func (f *function) version(qualifier string) (*version, error) {
	if alias := f.Aliases[qualifier]; alias != nil {
		qualifier = *alias.FunctionVersion
	}
	if qualifier == "" || qualifier == latest {
		return &f.Latest, nil
	}
	if n, _ := strconv.Atoi(qualifier); 0 < n && n <= len(f.Versions) {
		return f.Versions[n-1], nil
	}
	return nil, functionNotFound(*f.Latest.Config.FunctionArn + ":" + qualifier)
}

// content identifies the code and settings of $LATEST.
func (f *function) content() string {
	c := f.Latest.Config
	c.RevisionId, c.LastModified, c.LastUpdateStatus, c.LastUpdateStatusReason = nil, nil, "", nil
	data, _ := json.Marshal(c) // it is plain data
	return archive.Sum(data).String()
}

// publish returns the newest version if nothing has changed since.
func (f *function) publish(description *string) *version {
	if content := f.content(); content != f.Published {
		v, number := f.Latest, strconv.Itoa(len(f.Versions)+1)
		c := &v.Config
		c.Version, c.FunctionArn, c.Description = &number, new(*c.FunctionArn+":"+number), cmp.Or(description, c.Description)
		c.LastUpdateStatus = types.LastUpdateStatusSuccessful
		if value(c.SnapStart).ApplyOn == types.SnapStartApplyOnPublishedVersions {
			c.State = types.StatePending
		}
		f.Versions, f.Published, f.Latest.Config.RevisionId = append(f.Versions, &v), content, new(randomID(26))
	}
	return f.Versions[len(f.Versions)-1]
}

func (r *region) publishVersion(in *lambda.PublishVersionInput) (*types.FunctionConfiguration, error) {
	f, err := r.idleFunction(in.FunctionName, in.RevisionId)
	if err != nil {
		return nil, err
	}
	if current := *f.Latest.Config.CodeSha256; in.CodeSha256 != nil && *in.CodeSha256 != current {
		return nil, invalidValue("CodeSHA256 (%s) is different from current CodeSHA256 in $LATEST (%s).", *in.CodeSha256, current)
	}
	return &f.publish(in.Description).Config, nil
}

func (r *region) listVersions(in *lambda.ListVersionsByFunctionInput) (*lambda.ListVersionsByFunctionOutput, error) {
	f, _, err := r.function(*in.FunctionName)
	if err != nil {
		return nil, err
	}
	versions, next := page(append([]*version{&f.Latest}, f.Versions...), in.Marker, int(min(cmp.Or(value(in.MaxItems), 50), 50)))
	out := &lambda.ListVersionsByFunctionOutput{NextMarker: next}
	for _, v := range versions {
		c := v.Config
		c.State, c.LastUpdateStatus = "", "" // lists leave these out
		out.Versions = append(out.Versions, c)
	}
	return out, nil
}

func (r *region) getAlias(in *lambda.GetAliasInput) (*lambda.GetAliasOutput, error) {
	f, _, err := r.function(*in.FunctionName)
	if alias := value(f).Aliases[*in.Name]; alias != nil {
		return alias, nil
	}
	return nil, cmp.Or(err, functionNotFound(*in.FunctionName+":"+*in.Name))
}

func (r *region) updateAlias(in *lambda.UpdateAliasInput) (*lambda.GetAliasOutput, error) {
	old, err := r.getAlias(&lambda.GetAliasInput{FunctionName: in.FunctionName, Name: in.Name})
	if err != nil {
		return nil, err
	}
	if err := checkRevision(in.RevisionId, old.RevisionId); err != nil {
		return nil, err
	}
	f, _, _ := r.function(*in.FunctionName) // it has the alias
	return f.setAlias(&lambda.GetAliasOutput{
		Name: in.Name, Description: cmp.Or(in.Description, old.Description),
		FunctionVersion: cmp.Or(in.FunctionVersion, old.FunctionVersion), RoutingConfig: cmp.Or(in.RoutingConfig, old.RoutingConfig),
	})
}

func (f *function) setAlias(alias *lambda.GetAliasOutput) (*lambda.GetAliasOutput, error) {
	weights := table[float64](value(alias.RoutingConfig).AdditionalVersionWeights)
	if _, same := weights[*alias.FunctionVersion]; same || len(weights) > 1 {
		return nil, invalidValue("An alias can route to one additional version, which must differ from its own.")
	}
	for _, number := range append(weights.keys(), *alias.FunctionVersion) {
		if v, err := f.version(number); err != nil {
			return nil, err
		} else if v.Config.State == types.StatePending {
			return nil, conflict("Version " + number + " is in the state Pending.")
		}
	}
	if len(weights) == 0 {
		alias.RoutingConfig = nil
	}
	alias.AliasArn, alias.RevisionId = new(*f.Latest.Config.FunctionArn+":"+*alias.Name), new(randomID(26))
	return f.Aliases.put(*alias.Name, alias), nil
}

func provideVersion(c change) (string, table[string], error) {
	f, _, err := c.function(c.text("FunctionName"))
	if err != nil {
		return "", nil, err
	}
	if f.content() == f.Published {
		return "", nil, invalid("A version for this Lambda function exists ( %d ). Modify the function to create a new version.", len(f.Versions))
	}
	config := &f.publish(optional(c.text("Description"))).Config
	config.State = types.StateActive // the stack waits for it
	return *config.FunctionArn, table[string]{"Version": *config.Version, "FunctionArn": *config.FunctionArn}, nil
}

func provideAlias(c change) (string, table[string], error) {
	f, _, err := c.function(c.text("FunctionName"))
	if err != nil {
		return "", nil, err
	}
	routing := table[float64]{}
	for _, extra := range c.properties.Get("RoutingConfig", "AdditionalVersionWeights").Elements() {
		routing[extra.Get("FunctionVersion").Scalar()], _ = strconv.ParseFloat(extra.Get("FunctionWeight").Scalar(), 64)
	}
	alias, err := f.setAlias(&lambda.GetAliasOutput{
		Name: new(c.text("Name")), FunctionVersion: new(c.text("FunctionVersion")), Description: optional(c.text("Description")),
		RoutingConfig: &types.AliasRoutingConfiguration{AdditionalVersionWeights: routing},
	})
	if err != nil {
		return "", nil, err
	}
	return *alias.AliasArn, table[string]{"AliasArn": *alias.AliasArn}, nil
}
