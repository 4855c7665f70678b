package metrics

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
)

func collect(t *testing.T, status func() snowflake.Status) map[string]float64 {
	t.Helper()
	reader := sdk.NewManualReader()
	_, err := Register(sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("gormid"), status)
	check.Must(t, err)
	var collected metricdata.ResourceMetrics
	check.Must(t, reader.Collect(t.Context(), &collected))
	values := map[string]float64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		values[m.Name] = m.Data.(metricdata.Gauge[float64]).DataPoints[0].Value
	}
	return values
}

func TestEachFieldHasADocumentedGauge(t *testing.T) {
	got := collect(t, func() snowflake.Status {
		return snowflake.Status{Node: 7, Lag: 2 * time.Second, Lead: time.Second / 2, Remaining: time.Minute, Err: errors.New("down"), Recovering: true}
	})
	check.Equal(t, got, map[string]float64{
		"gormid.node": 7, "gormid.clock.lag": 2, "gormid.clock.lead": 0.5,
		"gormid.lease.remaining": 60, "gormid.lease.failing": 1, "gormid.lease.recovering": 1,
	})
	manual, err := os.ReadFile("../../docs/monitoring.md")
	check.Must(t, err)
	for name := range got {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/monitoring.md does not list %s", name)
		}
	}
}

func TestTheGaugesFollowALease(t *testing.T) {
	generator, err := snowflake.Lease(t.Context(), testdb.New(t, "sqlite").SQL(t), snowflake.LeaseConfig{})
	check.Must(t, err)
	if got := collect(t, generator.Status); got["gormid.lease.failing"] != 0 || got["gormid.lease.recovering"] != 0 || got["gormid.lease.remaining"] <= 0 {
		t.Errorf("a healthy lease has %v", got)
	}
	check.Must(t, generator.Close())
	got := collect(t, generator.Status)
	check.Equal(t, []float64{got["gormid.lease.failing"], got["gormid.lease.remaining"]}, []float64{1, 0})
}
