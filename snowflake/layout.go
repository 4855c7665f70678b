package snowflake

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Layout says how an id's bits are shared out. From the high bits down:
//
//	| 0 | time | node                | sequence | shard |
//	           | datacenter | worker |
//
// The widths add up to at most 63, so an id is never negative. The zero Layout
// means [Twitter]; in any other, a zero width is a zero width.
type Layout struct {
	Epoch time.Time     // when tick 0 began
	Tick  time.Duration // the unit of the time bits

	TimeBits, NodeBits, SequenceBits, ShardBits int

	DatacenterBits int // the top bits of the node; the rest are the worker
}

// Parts is a decoded id.
type Parts struct {
	Time                                      time.Time // the start of the id's tick, in UTC
	Node, Datacenter, Worker, Sequence, Shard int
}

// Twitter returns the default layout: 41 bits of milliseconds since
// 2010-11-04, 5 + 5 node bits and 12 sequence bits. It lasts until 2080.
func Twitter() Layout {
	return Layout{
		Epoch: time.UnixMilli(1288834974657).UTC(), Tick: time.Millisecond,
		TimeBits: 41, NodeBits: 10, SequenceBits: 12, DatacenterBits: 5,
	}
}

// JSSafe returns a 53-bit layout, whose ids a JavaScript number holds exactly:
// 41 bits of milliseconds since 2025-01-01, 5 node bits and 7 sequence bits.
// It lasts until 2094.
func JSSafe() Layout {
	return Layout{
		Epoch: time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC), Tick: time.Millisecond,
		TimeBits: 41, NodeBits: 5, SequenceBits: 7,
	}
}

// Validate reports what is wrong with l. It does not read the clock: [New] and
// [Lease] also refuse a layout that has not begun or has run out.
func (l Layout) Validate() error {
	l = l.orDefault()
	switch {
	case l.Epoch.IsZero():
		return errors.New("snowflake: the layout has no Epoch; start from Twitter() or JSSafe()")
	case l.Tick <= 0:
		return fmt.Errorf("snowflake: the layout's Tick is %v; it must be positive", l.Tick)
	case l.TimeBits < 1 || min(l.NodeBits, l.SequenceBits, l.ShardBits) < 0:
		return errors.New("snowflake: the layout needs at least one time bit and no negative width")
	case l.TimeBits > 63 || max(l.NodeBits, l.SequenceBits, l.ShardBits) > 63 || l.TimeBits+l.timeShift() > 63:
		return fmt.Errorf("snowflake: the layout's widths %d + %d + %d + %d do not fit in 63 bits; "+
			"take from one what you add to another",
			l.TimeBits, l.NodeBits, l.SequenceBits, l.ShardBits)
	case max(l.NodeBits, l.SequenceBits, l.ShardBits) >= strconv.IntSize:
		return errors.New("snowflake: on a 32-bit platform, the node, " +
			"the sequence and the shard can each have at most 31 bits")
	case l.DatacenterBits < 0 || l.DatacenterBits > l.NodeBits:
		return fmt.Errorf("snowflake: the layout's DatacenterBits is %d; it must be 0 to NodeBits, %d",
			l.DatacenterBits, l.NodeBits)
	}
	return nil
}

// Node returns the node number of a worker in a datacenter.
func (l Layout) Node(datacenter, worker int) (int, error) {
	l = l.orDefault()
	if err := l.Validate(); err != nil {
		return 0, err
	}
	if err := errors.Join(fits("datacenter", datacenter, l.DatacenterBits),
		fits("worker", worker, l.workerBits())); err != nil {
		return 0, err
	}
	return datacenter<<l.workerBits() | worker, nil
}

// Decode splits an id. A negative id or an invalid layout gives the zero Parts.
func (l Layout) Decode(id int64) Parts {
	l = l.orDefault()
	if id < 0 || l.Validate() != nil {
		return Parts{}
	}
	node := id >> (l.SequenceBits + l.ShardBits) & mask(l.NodeBits)
	return Parts{
		Time:       l.startOf(id >> l.timeShift()),
		Node:       int(node),
		Datacenter: int(node >> l.workerBits()),
		Worker:     int(node & mask(l.workerBits())),
		Sequence:   int(id >> l.ShardBits & mask(l.SequenceBits)),
		Shard:      int(id & mask(l.ShardBits)),
	}
}

// MinID returns the lowest id of the tick that holds t, for range queries and
// partition bounds. Times outside the layout clamp to its first or last tick.
// An invalid layout gives 0.
func (l Layout) MinID(t time.Time) int64 {
	l = l.orDefault()
	if l.Validate() != nil {
		return 0
	}
	return min(l.tickAt(t), l.lastTick()) << l.timeShift()
}

func (l Layout) orDefault() Layout {
	if l == (Layout{}) {
		return Twitter()
	}
	return l
}

func (l Layout) timeShift() int  { return l.NodeBits + l.SequenceBits + l.ShardBits }
func (l Layout) workerBits() int { return l.NodeBits - l.DatacenterBits }
func (l Layout) lastTick() int64 { return mask(l.TimeBits) }

func mask(width int) int64 { return math.MaxInt64 >> (63 - width) }

func fits(what string, n, width int) error {
	if n < 0 || int64(n) > mask(width) {
		return fmt.Errorf("snowflake: %s %d is outside the layout's range, 0 to %d", what, n, mask(width))
	}
	return nil
}

// record is the layout as the node table stores it. Processes compare it as
// text, so it must never change. DatacenterBits moves no bit and is left out.
func (l Layout) record() string {
	return fmt.Sprintf("epoch=%s,tick=%v,time=%d,node=%d,sequence=%d,shard=%d",
		l.Epoch.UTC().Format(time.RFC3339Nano), l.Tick, l.TimeBits, l.NodeBits, l.SequenceBits, l.ShardBits)
}
