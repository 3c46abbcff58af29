package logs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"skiff/internal/sandbox/wire"
)

// The logs are part of the state, which is saved whole after every change.
const (
	maxStored = 512 << 10 // bytes, of all groups together
	eventCost = 160       // what an event takes besides its message
)

// An Event is a message and its time.
type Event struct {
	Time    time.Time
	Message string
}

// Put adds events to a stream of a log group, which it makes if need be. The
// account's oldest events make room.
func Put(a *wire.Account, group, stream string, events []Event) {
	a.Changed = true
	now := time.Now()
	stored := groups(a)[group]
	for i, e := range events {
		stored = append(stored, types.FilteredLogEvent{
			EventId:       new(fmt.Sprintf("%020d%06d%s", now.UnixNano(), i, wire.RandomID(6))),
			LogStreamName: &stream,
			Message:       &e.Message,
			Timestamp:     new(e.Time.UnixMilli()),
			IngestionTime: new(now.UnixMilli()),
		})
	}
	slices.SortStableFunc(stored, byTime)
	groups(a)[group] = stored
	dropOldest(groups(a))
}

func byTime(a, b types.FilteredLogEvent) int { return cmp.Compare(*a.Timestamp, *b.Timestamp) }

func dropOldest(groups wire.Table[[]types.FilteredLogEvent]) {
	size := 0
	for _, events := range groups {
		for _, e := range events {
			size += len(*e.Message) + eventCost
		}
	}
	for size > maxStored {
		oldest := ""
		for name, events := range groups {
			if len(events) == 0 {
				continue
			}
			if oldest == "" || byTime(events[0], groups[oldest][0]) < 0 {
				oldest = name
			}
		}
		size -= len(*groups[oldest][0].Message) + eventCost
		groups[oldest] = groups[oldest][1:]
	}
}
