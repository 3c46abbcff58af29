package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"skiff/internal/awsclient"
	"skiff/internal/stack"
)

// Unbuilt is why a resource waits for its artifact.
const Unbuilt = "its build is running or has failed"

// Observe reads, in parallel, what is live for each resource that one of the
// flows serves. The observations are in the order of the flows.
func (s *Survey) Observe(ctx context.Context, reads *Reads, flows []Flow) []Observation {
	var all []*Observation
	var reading sync.WaitGroup
	for _, f := range flows {
		for _, resource := range s.Tree.Resources {
			if resource.Type != f.Type || resource.Wanted == nil || resource.Absent() {
				continue
			}
			if len(f.Code) == 0 && !f.FollowsLayers && !s.Selects(resource) { // else its code must be set aside
				continue
			}
			o := &Observation{Target: s.Target(resource), Claims: f.Claims}
			all = append(all, o)
			if !o.decideUnread() {
				reading.Go(func() { o.read(ctx, reads, f) })
			}
		}
	}
	reading.Wait()
	found := make([]Observation, 0, len(all))
	for _, o := range all {
		if o.Live != nil {
			found = append(found, *o)
		}
	}
	return found
}

// Target returns a resource as the flows see it.
func (s *Survey) Target(resource *stack.Resource) Target {
	selected := s.Selects(resource)
	if content := resource.Artifacts["Content"]; content.Artifact != nil && content.Owners != nil {
		// A function's code is not whole without its dependencies.
		selected = selected || slices.ContainsFunc(resource.Users, s.Selects)
	}
	return Target{Resource: resource, Survey: s, Entry: s.Tree.Record.Entry(resource.Path), Selected: selected}
}

// decideUnread settles an observation that needs no read, and reports whether it did.
func (o *Observation) decideUnread() bool {
	t := o.Target
	isSelected := func(layer *stack.Resource) bool { return t.Target(layer).Selected }
	follows := o.Claims.FollowsLayers && slices.ContainsFunc(t.Layers, isSelected)
	switch {
	case !t.Selected && !follows:
		o.Live = InSync()
	case t.Selected && !t.Built():
		o.Live = Wait(Unbuilt)
	case t.PhysicalID == "":
		if len(t.Artifacts) > 0 && t.Tree.Deployed.At(t.Stack.Path) != nil {
			o.Live = Deploy("is not in the stack")
		}
	default:
		return false
	}
	return true
}

func (o *Observation) read(ctx context.Context, reads *Reads, f Flow) {
	o.Live, o.Err = f.Observe(ctx, reads, o.Target)
	switch {
	case o.Err == nil:
	case awsclient.Unreachable(o.Err):
		o.Live = Refuse(fmt.Errorf("%s: %w", o.Target.Path, o.Err))
	case errors.As(o.Err, new(optionalError)):
		o.Live = InSync().Noting("was not checked: " + o.Err.Error())
		o.Err = nil
		o.Claims.Code = nil // which is then compared by its content, and deploys
	case IsGone(o.Err):
		o.Live = Deploy("was deleted by hand; rename it in the template to make it again")
	default:
		unread := Deploy("could not be read: " + o.Err.Error())
		if o.Target.HasDefinitionFile() { // which only a deploy that writes it can vouch for
			unread = unread.Rotating()
		}
		o.Live = unread
	}
}

// Optional marks the error of a read that skiff can do without, since it can
// only find what skiff itself may have left: the user gets a warning, not a deploy.
func Optional(err error) error {
	if err == nil {
		return nil
	}
	return optionalError{err}
}

type optionalError struct{ error }

func (e optionalError) Unwrap() error { return e.error }

// IsGone reports whether a call failed because its resource does not exist.
func IsGone(err error) bool {
	return errors.Is(err, ErrGone) || awsclient.Is(err,
		"ResourceNotFoundException", "NotFoundException", "StateMachineDoesNotExist", "NoSuchEntity",
		"ParameterNotFound", "QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")
}
