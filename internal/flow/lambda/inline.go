package lambda

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

// inlineCode is code that is written in the template. The hash of the zip that
// CloudFormation makes of it cannot be known, so skiff holds the function to a
// zip of its own. Where it may not push one, a receipt has to do.
type inlineCode struct{ code }

// Diff implements flow.Live.
func (c inlineCode) Diff(t flow.Target) flow.Verdict {
	wanted, pushable := c.zip(t, t.Wanted)
	deployed, wasPushable := c.zip(t, t.Deployed)
	isSwapping := t.Swap && (t.Edited("Code") || t.Edited(architectures))
	canSwap := pushable && wasPushable
	switch {
	case t.AwaitsDeploy("Code"):
		v := flow.InSync()
		if wasPushable && !pushable { // CloudFormation may find it unchanged, and leave a swap in place
			v.Prepare = c.diff(t, deployed).Steps
		}
		return v
	case isSwapping && !canSwap:
		return flow.Deploy("its inline code cannot be pushed")
	case pushable && !hasFixedVersions(t):
		v := c.diff(t, wanted)
		for i := range v.Steps {
			v.Steps[i].Swaps = isSwapping
		}
		return v
	case isSwapping:
		return flow.Deploy("its inline code changed, and only a deploy makes its versions")
	}
	receipt := state.Receipt{Source: blob.Sum([]byte(t.Wanted.Get("Code").String())), Revision: c.hash()}
	last := t.Entry.Receipt
	switch {
	case t.JustWrote("Code") || c.mayHaveNewInputs(t):
		return flow.InSync().Remembering(receipt.Save)
	case last.Source != receipt.Source || last == receipt:
		return flow.InSync()
	case pushable:
		return c.diff(t, wanted)
	}
	return flow.Stuck("its inline code changed outside the template, and cannot be pushed; edit it to deploy it again")
}

// mayHaveNewInputs reports whether a deploy has just changed code that was in
// sync before it, and whose text depends on a value that skiff does not know.
func (c inlineCode) mayHaveNewInputs(t flow.Target) bool {
	if t.BeforeDeploy == nil || stack.Known(t.Wanted.Get("Code")) {
		return false
	}
	before := t.BeforeDeploy.Find(codeFlow, t.Path)
	return before != nil && before.Revision() == t.Entry.Receipt.Revision
}

// zip packs the code in some properties as CloudFormation does, if it may be pushed.
func (c inlineCode) zip(t flow.Target, properties *template.Node) (_ blob.Blob, ok bool) {
	source := properties.Get("Code", "ZipFile")
	text := source.Scalar()
	// CloudFormation adds this module to inline code that uses it.
	needsModule := strings.Contains(text, "cfnresponse") || strings.Contains(text, "cfn-response")
	if text == "" || !stack.Known(source) || needsModule || t.Opaque {
		return blob.Blob{}, false
	}
	name := "index.js"
	if strings.HasPrefix(cmp.Or(properties.Get("Runtime").Scalar(), string(c.Runtime)), "python") {
		name = "index.py"
	}
	var zip bytes.Buffer
	entries := []archive.Entry{archive.Literal(name, []byte(text))}
	err := archive.Write(context.Background(), &zip, entries) // in memory, so it never waits
	return blob.New(zip.Bytes()), err == nil
}

// hasFixedVersions reports whether a function has versions that no flow can make follow its code.
func hasFixedVersions(t flow.Target) bool {
	return isGradual(t) || untrackedUse(t, "Version") != "" || len(flow.StaleVersionNotes(t, "AWS::Lambda::Version")) > 0
}
