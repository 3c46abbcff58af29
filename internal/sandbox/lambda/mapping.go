package lambda

import (
	"cmp"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

// A mapping is an event source mapping. It polls nothing.
type mapping = types.EventSourceMappingConfiguration

func mappings(r *wire.Region) wire.Table[*mapping] {
	return wire.RegionalTable[*mapping](r, "EventSourceMappings")
}

func getMapping(r *wire.Region, in *sdk.GetEventSourceMappingInput) (*mapping, error) {
	if m := mappings(r)[*in.UUID]; m != nil {
		return m, nil
	}
	return nil, resourceNotFound()
}

func updateMapping(r *wire.Region, in *sdk.UpdateEventSourceMappingInput) (*mapping, error) {
	m, err := getMapping(r, &sdk.GetEventSourceMappingInput{UUID: in.UUID})
	if err == nil {
		configureMapping(r, m, in)
	}
	return m, err
}

func deleteMapping(r *wire.Region, in *sdk.GetEventSourceMappingInput) (*mapping, error) {
	m, err := getMapping(r, in)
	delete(mappings(r), *in.UUID)
	return m, err
}

// configureMapping keeps what is not given.
func configureMapping(r *wire.Region, m *mapping, in *sdk.UpdateEventSourceMappingInput) {
	m.BatchSize = cmp.Or(in.BatchSize, m.BatchSize)
	m.BisectBatchOnFunctionError = cmp.Or(in.BisectBatchOnFunctionError, m.BisectBatchOnFunctionError)
	m.DestinationConfig = cmp.Or(in.DestinationConfig, m.DestinationConfig)
	m.FilterCriteria = cmp.Or(in.FilterCriteria, m.FilterCriteria)
	m.KMSKeyArn = cmp.Or(in.KMSKeyArn, m.KMSKeyArn)
	m.MaximumBatchingWindowInSeconds = cmp.Or(in.MaximumBatchingWindowInSeconds, m.MaximumBatchingWindowInSeconds)
	m.MaximumRecordAgeInSeconds = cmp.Or(in.MaximumRecordAgeInSeconds, m.MaximumRecordAgeInSeconds)
	m.MaximumRetryAttempts = cmp.Or(in.MaximumRetryAttempts, m.MaximumRetryAttempts)
	m.MetricsConfig = cmp.Or(in.MetricsConfig, m.MetricsConfig)
	m.ParallelizationFactor = cmp.Or(in.ParallelizationFactor, m.ParallelizationFactor)
	m.ProvisionedPollerConfig = cmp.Or(in.ProvisionedPollerConfig, m.ProvisionedPollerConfig)
	m.ScalingConfig = cmp.Or(in.ScalingConfig, m.ScalingConfig)
	m.TumblingWindowInSeconds = cmp.Or(in.TumblingWindowInSeconds, m.TumblingWindowInSeconds)
	if in.FunctionResponseTypes != nil {
		m.FunctionResponseTypes = in.FunctionResponseTypes
	}
	if in.FunctionName != nil {
		prefix := r.ARN("lambda", "function:")
		m.FunctionArn = new(prefix + strings.TrimPrefix(*in.FunctionName, prefix))
	}
	switch {
	case in.Enabled == nil:
	case *in.Enabled:
		m.State = new("Enabled")
	default:
		m.State = new("Disabled")
	}
}

// applyMapping gives each setting the template's value, or else its default.
func applyMapping(c wire.Change) (wire.Resource, error) {
	id := c.PhysicalID
	if id == "" || c.Changes("EventSourceArn", "StartingPosition") {
		id = wire.RandomID(26)
	}
	source := wire.Decode[mapping](c.Properties)
	m := &mapping{
		UUID:                           &id,
		EventSourceArn:                 source.EventSourceArn,
		StartingPosition:               source.StartingPosition,
		Queues:                         source.Queues,
		Topics:                         source.Topics,
		State:                          new("Enabled"),
		BatchSize:                      new(int32(10)),
		MaximumBatchingWindowInSeconds: new(int32(0)),
	}
	if m.StartingPosition != "" || m.Queues != nil {
		m.BatchSize = new(int32(100))
	}
	configureMapping(c.Region, m, new(wire.Decode[sdk.UpdateEventSourceMappingInput](c.Properties)))
	mappings(c.Region)[id] = m
	attributes := wire.Table[string]{"Id": id, "EventSourceMappingArn": c.Region.ARN("lambda", "event-source-mapping:"+id)}
	return wire.Resource{PhysicalID: id, Attributes: attributes}, nil
}
