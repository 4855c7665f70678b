// Package metrics reports a generator's Status as OpenTelemetry gauges.
package metrics

import (
	"context"

	"go.opentelemetry.io/otel/metric"

	"github.com/gormid/gormid/snowflake"
)

var gauges = []struct {
	name, unit, description string
	value                   func(snowflake.Status) float64
}{
	{"gormid.lease.failing", "", "1 while the lease cannot be renewed, or the generator has stopped",
		func(s snowflake.Status) float64 { return oneIf(s.Err != nil) }},
	{"gormid.lease.remaining", "s", "Time until the reserved window ends",
		func(s snowflake.Status) float64 { return s.Remaining.Seconds() }},
	{"gormid.lease.recovering", "", "1 after a possible loss of commits, or the crash of a lone process",
		func(s snowflake.Status) float64 { return oneIf(s.Recovering) }},
	{"gormid.clock.lag", "s", "How far new timestamps trail the clock",
		func(s snowflake.Status) float64 { return s.Lag.Seconds() }},
	{"gormid.clock.lead", "s", "How far new timestamps run ahead of the clocks",
		func(s snowflake.Status) float64 { return s.Lead.Seconds() }},
	{"gormid.node", "", "The node number in new ids",
		func(s snowflake.Status) float64 { return float64(s.Node) }},
}

// Register adds the gauges to meter. Pass a generator's Status method, which
// sends no SQL. Call Unregister on the result before closing the generator.
func Register(meter metric.Meter, status func() snowflake.Status) (metric.Registration, error) {
	instruments := make([]metric.Observable, len(gauges))
	for i, gauge := range gauges {
		var err error
		instruments[i], err = meter.Float64ObservableGauge(gauge.name,
			metric.WithUnit(gauge.unit), metric.WithDescription(gauge.description))
		if err != nil {
			return nil, err
		}
	}
	return meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		now := status() // One reading keeps the gauges consistent with each other.
		for i, gauge := range gauges {
			observer.ObserveFloat64(instruments[i].(metric.Float64Observable), gauge.value(now))
		}
		return nil
	}, instruments...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
