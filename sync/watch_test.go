package sync_test

import (
	"context"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"skiff/internal/sandbox"
	"skiff/sync"
)

// pushable has the parts that a flow can always make live.
var pushable = []string{"plain", "aliased", "child", "layer", "machine", "rest", "http"}

func TestSavesGoLiveDuringADeployAndStay(t *testing.T) {
	for name, outcome := range map[string]string{"succeeds": "deployed=true", "is rolled back": "round failed"} {
		t.Run(name, func(t *testing.T) {
			s := startWatch(t, nil)
			for _, part := range pushable { // so that the deployed locations are out of date
				s.push(part, 1)
			}
			s.holdDeploy("extra")
			for _, part := range pushable {
				s.push(part, 2)
			}
			if name != "succeeds" {
				s.cloud.FailNextStackUpdate(stackName)
			}
			s.cloud.ReleaseStacks()
			s.check(s.checkLive(t.Context(), pushable...)) // not even for a moment is older code back
			s.await(outcome)
			s.awaitLive()
			s.stopInSync()
		})
	}
}

func TestSaveOutlastsADeployOfItsOwnFunction(t *testing.T) {
	for edit, code := range map[string]string{"timeout": "plain", "memory": "aliased", "variable": "child"} {
		for _, rollBack := range []bool{false, true} {
			t.Run(edit, func(t *testing.T) {
				s := startWatch(t, noSwaps)
				s.push(code, 1)
				s.holdDeploy(edit)
				s.edit(code, 2)
				s.await("the stack's update has not ended")
				if code != "aliased" { // which waits, since the deploy may publish a version of it
					s.awaitLive(code)
				}
				if rollBack {
					s.cloud.FailNextStackUpdate(stackName)
				}
				s.cloud.ReleaseStacks()
				s.await("deployed=true")
				s.awaitLive()
				s.stopInSync()
			})
		}
	}
}

func TestSavesGoLiveWhileTheTemplateKeepsFailing(t *testing.T) {
	s := startWatch(t, nil)
	s.edit("doomed", 1)
	s.await("Custom::Fail always fails")
	for _, part := range []string{"plain", "layer"} {
		s.edit(part, 1)
		s.await("Custom::Fail always fails")
		s.check(s.checkLive(t.Context()))
	}
	s.edit("doomed", 0)
	s.await("round ended")
	s.stopInSync()
}

func TestEditsDuringADeployMergeIntoOne(t *testing.T) {
	s := startWatch(t, nil)
	s.holdDeploy("extra")
	for _, count := range []int{2, 3, 4} {
		s.edit("extra", count)
		s.await("the stack's update has not ended")
	}
	s.cloud.ReleaseStacks()
	s.awaitLive()
	s.stopInSync()
	s.expect(2, "deploy began")
}

func TestStackCatchesUpWithSwaps(t *testing.T) {
	s := startWatch(t, nil)
	s.push("timeout", 1)
	s.push("variable", 1)
	s.expect(0, "deploy began")
	s.rest()
	s.await("deployed=true lagging=false")
	s.stopInSync()
	s.expect(1, "deploy began")
}

func TestUndoneSwapNeedsNoCatchUp(t *testing.T) {
	s := startWatch(t, nil)
	s.push("timeout", 1)
	s.push("timeout", 0)
	s.stopInSync()
	s.expect(0, "deploy began")
}

func TestEditsDuringACatchUp(t *testing.T) {
	for name, version := range map[string]int{"undo": 0, "another swap": 2} {
		t.Run(name, func(t *testing.T) {
			s := startWatch(t, nil)
			s.push("timeout", 1)
			s.cloud.HoldStacks()
			s.rest()
			s.await("deploy began")
			s.push("timeout", version)
			s.cloud.ReleaseStacks() // which writes 1 again
			s.await("lagging=true synced=[Plain] left=[]")
			s.check(s.checkLive(t.Context()))
			s.expect(1, "deploy began")
			s.rest()
			s.await("deployed=true")
			s.stopInSync()
		})
	}
}

func TestSavesGoLiveWhileAChangeSetIsMade(t *testing.T) {
	s := startWatch(t, nil)
	made, finish := context.WithCancel(t.Context())
	defer finish()
	s.cloud.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Action == "cloudformation:CreateChangeSet" {
			s.note("change set began")
			<-made.Done()
		}
		return sandbox.None
	})
	s.edit("shorthand", 1)
	s.await("change set began")
	s.push("child", 1)
	s.edit("shorthand", 2)
	s.await("the stack's update has not begun")
	finish()
	s.awaitLive()
	s.expect(0, "deploy began")
	s.rest()
	s.await("deployed=true")
	s.stopInSync()
}

func TestSwapOutlastsItsFailedCatchUp(t *testing.T) {
	s := startWatch(t, nil)
	s.push("timeout", 1)
	s.cloud.FailNextStackUpdate(stackName)
	s.rest()
	s.await("round failed")
	s.stop()
	s.check(s.checkLive(t.Context()))
	s.expect(1, "deploy began")
	s.expect(1, "lags behind")
}

// A retry that only swapped again would pass for a success, and the pauses between tries would never grow.
func TestRefusedCatchUpIsTriedAgain(t *testing.T) {
	s := startWatch(t, nil)
	s.push("timeout", 1)
	s.deny("cloudformation:UpdateStack")
	s.rest()
	s.await("round failed")
	s.cloud.Intercept(nil)
	s.await("deployed=true")
	s.stopInSync()
	s.expect(1, "timer of 10s")
}

func TestInterruptWhileTheStackLags(t *testing.T) {
	s := startWatch(t, nil)
	s.push("timeout", 1)
	s.stop()
	s.expect(1, "lags behind")
	s.expect(0, "deploy began")
	s.check(s.converge(t.Context(), false))
}

func TestInterruptDuringADeployLeavesTheLastSaveLive(t *testing.T) {
	s := startWatch(t, noSwaps)
	s.push("plain", 1)
	s.holdDeploy("timeout") // which sends that code
	s.push("plain", 2)
	s.interrupt()
	s.cloud.ReleaseStacks()
	s.stopInSync()
}

func TestInterruptDuringACatchUp(t *testing.T) {
	for part, lags := range map[string]bool{"timeout": true, "child": false} {
		t.Run(part, func(t *testing.T) {
			s := startWatch(t, nil)
			s.push("timeout", 1)
			s.cloud.HoldStacks()
			s.rest()
			s.await("deploy began")
			s.push(part, 2)
			s.interrupt()
			s.cloud.ReleaseStacks()
			if !lags {
				s.stopInSync()
				return
			}
			s.stop()
			s.check(s.checkLive(t.Context()))
			s.expect(1, "lags behind")
		})
	}
}

func protect(s *session, o *sync.Options, _ *sync.WatchOptions) {
	input := &cfn.UpdateTerminationProtectionInput{StackName: new(stackName), EnableTerminationProtection: new(true)}
	_, err := cfn.NewFromConfig(s.cloud.Config("")).UpdateTerminationProtection(s.Context(), input)
	s.check(err)
	o.Confirm = func(context.Context, string) error { return nil }
}

func TestWatchesThatDeployInsteadOfSwapping(t *testing.T) {
	for name, configure := range map[string]configuration{"no hotswap": noSwaps, "protected": protect} {
		t.Run(name, func(t *testing.T) {
			s := startWatch(t, configure)
			for _, version := range []int{1, 2} { // the second comes after the confirmation
				s.edit("timeout", version)
				s.await("deployed=true")
			}
			s.stopInSync()
			s.expect(0, "lagging=true")
		})
	}
}

func TestCodeOnlyWatchNeitherSwapsNorDeploys(t *testing.T) {
	s := startWatch(t, func(_ *session, o *sync.Options, _ *sync.WatchOptions) { o.Filter.CodeOnly = true })
	s.edit("timeout", 1)
	s.await("needs a deploy")
	s.push("plain", 1)
	s.stop()
	s.tree = s.tree.with(tree{"timeout": 0})
	s.check(s.checkLive(t.Context()))
	s.expect(0, "deploy began")
}

func TestHotswapWatchStartsNoCatchUp(t *testing.T) {
	s := startWatch(t, func(s *session, o *sync.Options, w *sync.WatchOptions) {
		protect(s, o, w)
		o.Policy.Hotswap = true
	})
	s.push("timeout", 1)
	s.stop()
	s.expect(0, "timer")
	s.expect(1, "lags behind")
}

func TestMistakeInTheTemplateHoldsNoCodeBack(t *testing.T) {
	s := startWatch(t, nil)
	s.edit("invalid", 1)
	s.await("Misspelled")
	s.edit("plain", 1)
	s.await("Misspelled")
	s.check(s.checkLive(t.Context()))
	s.expect(0, "deploy began")
}

func TestRefusedDeployHoldsNoCodeBack(t *testing.T) {
	s := startWatch(t, noSwaps)
	s.deny("cloudformation:UpdateStack")
	s.edit("timeout", 1)
	s.await("round failed")
	s.push("plain", 1) // which that deploy would have carried
}
