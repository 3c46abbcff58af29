package cloudformation

import (
	"cmp"
	"slices"
	"time"

	"skiff/internal/sandbox/wire"
)

const maxEvents = 2000 // kept from earlier operations

// A phase is what a stack is doing. Its statuses begin with it.
type phase string

const (
	phaseCreate         phase = "CREATE"
	phaseUpdate         phase = "UPDATE"
	phaseDelete         phase = "DELETE"
	phaseCreateRollback phase = "ROLLBACK"
	phaseUpdateRollback phase = "UPDATE_ROLLBACK"
)

func (p phase) inProgress() string { return string(p) + "_IN_PROGRESS" }
func (p phase) complete() string   { return string(p) + "_COMPLETE" }
func (p phase) failed() string     { return string(p) + "_FAILED" }

// An operation is the work of one request, through every nested stack. An
// update deletes nothing until all of it has succeeded, so that a rollback finds
// the old resources still there.
type operation struct {
	region   *wire.Region
	root     *stack
	replaced map[*stack]wire.Table[*resource] // the old resources, by logical id
	waiting  []*deployment                    // updates of nested stacks that are yet to be cleaned up
}

// operate carries out what the user asked for. How it went is for the status
// and events to tell.
func operate(r *wire.Region, s *stack, token *string, p phase, rev revision) {
	if reads := *describeLag(r.Account); reads > 0 && p == phaseUpdate {
		before := *s // a description points into its stack
		s.Stale = new(before.describe())
		s.StaleReads = reads
	}
	s.OperationID = wire.RandomID(26)
	s.Token = wire.Value(token)
	s.Previews = nil
	s.UsedTokens = append(s.UsedTokens, s.Token)
	s.Events = s.Events[max(len(s.Events)-maxEvents, 0):]
	s.begin(p, rev, "User Initiated")
	if *holding(r.Account) {
		s.Held = p
		return
	}
	shown := len(s.Events)
	finishOperation(r, s, p)
	s.HiddenEvents = len(s.Events) - shown
}

func finishOperation(r *wire.Region, s *stack, p phase) {
	op := &operation{region: r, root: s, replaced: map[*stack]wire.Table[*resource]{}}
	_ = op.finish(s, p) // the status tells
}

// begin puts a stack in progress, and touches no resource.
func (s *stack) begin(p phase, rev revision, reason string) {
	if p == phaseUpdate || p == phaseUpdateRollback {
		s.Updated = s.now().Add(time.Millisecond) // two updates never share a time
	}
	s.Revision = rev
	s.setStatus(p.inProgress(), reason)
}

func (op *operation) run(s *stack, p phase, rev revision, reason string) error {
	op.waiting = slices.DeleteFunc(op.waiting, func(d *deployment) bool { return d.stack == s })
	if p == phaseUpdateRollback {
		op.restoreReplaced(s)
	}
	s.begin(p, rev, reason)
	return op.finish(s, p)
}

// finish takes a stack through the phase that it began, and through the
// rollback if that fails.
func (op *operation) finish(s *stack, p phase) error {
	if p == phaseDelete || p == phaseCreateRollback {
		s.Outputs = nil
		s.Imports = nil
		s.ChangeSets = nil
		if err := op.removeExcept(s, nil); err != nil {
			op.end(s, p.failed(), err.Error())
			return err
		}
		op.end(s, p.complete(), "")
		return nil
	}
	d, err := op.deploy(s, p)
	switch {
	case err == nil && p == phaseUpdate && s != op.root:
		op.waiting = append(op.waiting, d)
	case err == nil:
		op.complete(d)
	case s.DisableRollback || p == phaseUpdateRollback:
		op.end(s, p.failed(), err.Error())
	case s.LastGood != nil:
		_ = op.run(s, phaseUpdateRollback, *s.LastGood, err.Error())
	default:
		_ = op.run(s, phaseCreateRollback, s.Revision, err.Error())
	}
	return err
}

// complete cleans up after a deployment that succeeded.
func (op *operation) complete(d *deployment) {
	s := d.stack
	s.LastGood = new(s.Revision)
	_ = op.removeExcept(s, d.done) // a cleanup that fails does not fail the update
	op.end(s, d.phase.complete(), "")
}

// end gives a stack its last status in the operation.
func (op *operation) end(s *stack, status, reason string) {
	for s == op.root && len(op.waiting) > 0 {
		next := op.waiting[0]
		op.waiting = op.waiting[1:]
		op.complete(next)
	}
	for _, id := range op.replaced[s].Keys() {
		_ = op.remove(s, id, op.replaced[s][id]) // the events tell
	}
	delete(op.replaced, s)
	s.setStatus(status, reason)
}

func (op *operation) noteReplaced(s *stack, id string, old *resource) {
	if op.replaced[s] == nil {
		op.replaced[s] = wire.Table[*resource]{}
	}
	op.replaced[s][id] = old
}

// restoreReplaced goes back to the old resources, and leaves the new ones to be removed.
func (op *operation) restoreReplaced(s *stack) {
	for id, old := range op.replaced[s] {
		op.replaced[s][id] = s.Resources[id]
		s.Resources[id] = old
	}
}

// removeExcept returns the first failure. An update gives such a resource up, and a deletion keeps it.
func (op *operation) removeExcept(s *stack, keep wire.Table[bool]) (failure error) {
	for _, id := range s.Resources.Keys() {
		if keep[id] {
			continue
		}
		err := op.remove(s, id, s.Resources[id])
		failure = cmp.Or(failure, err)
		if err == nil || keep != nil {
			delete(s.Resources, id)
		}
	}
	return failure
}

func (op *operation) remove(s *stack, id string, res *resource) error {
	if res.Retain {
		s.addEvent(id, res.Type, res.PhysicalID, "DELETE_SKIPPED", "")
		return nil
	}
	if err := op.destroy(s, res); err != nil {
		res.Status = phaseDelete.failed()
		s.addEvent(id, res.Type, res.PhysicalID, res.Status, err.Error())
		return resourceError{action: phaseDelete, id: id}
	}
	s.addEvent(id, res.Type, res.PhysicalID, "DELETE_COMPLETE", "")
	return nil
}

func (op *operation) destroy(s *stack, res *resource) error {
	if res.Type == stackType {
		return op.removeNested(s, res)
	}
	provider := op.region.Account.Providers[res.Type]
	if provider.CanDelete != nil {
		if err := provider.CanDelete(op.region, res.Resource); err != nil {
			return err
		}
	}
	if provider.Delete != nil {
		provider.Delete(op.region, res.Resource)
	}
	return nil
}
