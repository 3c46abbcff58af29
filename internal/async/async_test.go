package async_test

import (
	"context"
	"testing"

	"skiff/internal/async"
)

func TestScopeWaitsForAbandonedWork(t *testing.T) {
	ctx, end := async.Scope(t.Context())
	ended := make(chan struct{}, 1)
	async.Start(ctx, func() (int, error) {
		<-ctx.Done()
		async.Go(context.WithoutCancel(ctx), func() { ended <- struct{}{} })
		return 0, nil
	})
	end()
	if len(ended) == 0 {
		t.Error("the scope ended before its work")
	}
}
