package iam

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"skiff/internal/sandbox/wire"
)

const maxVersions = 5

// A managedPolicy's newest version is the one in force.
type managedPolicy struct {
	Versions []types.PolicyVersion // oldest first
	Made     int                   // how many versions it has had
}

// policies are by ARN.
func policies(r *wire.Region) wire.Table[*managedPolicy] {
	return wire.GlobalTable[*managedPolicy](r.Account, "ManagedPolicies")
}

func findPolicy(r *wire.Region, arn *string) (*managedPolicy, error) {
	if found := policies(r)[wire.Value(arn)]; found != nil {
		return found, nil
	}
	return nil, noSuchEntity("policy", wire.Value(arn))
}

func (p *managedPolicy) add(document string) {
	for i := range p.Versions {
		p.Versions[i].IsDefaultVersion = false
	}
	p.Made++
	p.Versions = append(p.Versions, types.PolicyVersion{
		VersionId:        new("v" + strconv.Itoa(p.Made)),
		Document:         encode(document),
		IsDefaultVersion: true,
		CreateDate:       new(time.Now()),
	})
}

func (p *managedPolicy) index(id *string) (int, error) {
	i := slices.IndexFunc(p.Versions, func(v types.PolicyVersion) bool { return *v.VersionId == wire.Value(id) })
	if i < 0 {
		return 0, noSuchEntity("policy version", wire.Value(id))
	}
	return i, nil
}

func getPolicy(r *wire.Region, in *sdk.GetPolicyInput) (*sdk.GetPolicyOutput, error) {
	p, err := findPolicy(r, in.PolicyArn)
	if err != nil {
		return nil, err
	}
	shown := &types.Policy{Arn: in.PolicyArn, DefaultVersionId: p.Versions[len(p.Versions)-1].VersionId}
	return &sdk.GetPolicyOutput{Policy: shown}, nil
}

func getVersion(r *wire.Region, in *sdk.GetPolicyVersionInput) (*sdk.GetPolicyVersionOutput, error) {
	p, err := findPolicy(r, in.PolicyArn)
	if err != nil {
		return nil, err
	}
	i, err := p.index(in.VersionId)
	return &sdk.GetPolicyVersionOutput{PolicyVersion: &p.Versions[i]}, err
}

func listVersions(r *wire.Region, in *sdk.ListPolicyVersionsInput) (*sdk.ListPolicyVersionsOutput, error) {
	p, err := findPolicy(r, in.PolicyArn)
	return &sdk.ListPolicyVersionsOutput{Versions: wire.Value(p).Versions}, err
}

func createVersion(r *wire.Region, in *sdk.CreatePolicyVersionInput) (*sdk.CreatePolicyVersionOutput, error) {
	p, err := findPolicy(r, in.PolicyArn)
	switch {
	case err != nil:
		return nil, err
	case !in.SetAsDefault:
		return nil, wire.Unsupported("a policy version that is not the default")
	case len(p.Versions) >= maxVersions:
		return nil, wire.Errorf(http.StatusConflict, "LimitExceeded", "A managed policy can have up to 5 versions.")
	}
	p.add(wire.Value(in.PolicyDocument))
	return &sdk.CreatePolicyVersionOutput{PolicyVersion: &p.Versions[len(p.Versions)-1]}, nil
}

func deleteVersion(r *wire.Region, in *sdk.DeletePolicyVersionInput) (*wire.Empty, error) {
	p, err := findPolicy(r, in.PolicyArn)
	if err != nil {
		return nil, err
	}
	i, err := p.index(in.VersionId)
	if err != nil {
		return nil, err
	}
	if p.Versions[i].IsDefaultVersion {
		return nil, wire.Errorf(http.StatusConflict, "DeleteConflict", "Cannot delete the default version of a policy.")
	}
	p.Versions = slices.Delete(p.Versions, i, i+1)
	return nil, nil
}

func listEntities(r *wire.Region, in *sdk.ListEntitiesForPolicyInput) (*sdk.ListEntitiesForPolicyOutput, error) {
	_, err := findPolicy(r, in.PolicyArn)
	out := &sdk.ListEntitiesForPolicyOutput{}
	for _, name := range roles(r).Keys() {
		if _, attached := roles(r)[name].Attached[wire.Value(in.PolicyArn)]; attached {
			out.PolicyRoles = append(out.PolicyRoles, types.PolicyRole{RoleName: &name})
		}
	}
	return out, err
}
