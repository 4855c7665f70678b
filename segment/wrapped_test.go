package segment_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/leasetest"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/segment"
)

// wrapper stands for what users put around a store.
type wrapper struct {
	segment.Store
	prefix string
	offset int64
}

func (w wrapper) Reserve(_ context.Context, name string, n int64) (int64, error) {
	first, err := w.Store.Reserve(context.Background(), w.prefix+name, n)
	return first + w.offset, err
}

func TestAWrapperKeepsTheProtectionAfterALoss(t *testing.T) {
	for loss, statement := range map[string]string{
		"a counter went back": "UPDATE leaf_alloc SET max_id = 2 WHERE biz_tag LIKE '%a'",
		"the mark changed":    "UPDATE leaf_alloc SET description = NULL, max_id = CASE WHEN biz_tag LIKE '%a' THEN 2 ELSE max_id END",
	} {
		for kind, w := range map[string]wrapper{"as for metrics": {}, "with other names and ids": {prefix: "tenant:", offset: 1e9}} {
			t.Run(loss+"/"+kind, func(t *testing.T) {
				var (
					db  = testdb.New(t, "sqlite").SQL(t)
					log leasetest.Log
					err error
				)
				defer slog.SetDefault(slog.Default())
				slog.SetDefault(log.Logger())
				w.Store, err = segment.SQL(t.Context(), db, segment.SQLConfig{FailoverGap: 1000})
				check.Must(t, err)
				a := segment.New(w, segment.Config{Strict: true, Logger: log.Logger()})
				defer a.Close()
				next := func(name string) int64 {
					id, err := a.Next(t.Context(), name)
					check.Must(t, err)
					return id - w.offset
				}
				check.Equal(t, []int64{next("a"), next("a"), next("a")}, []int64{1, 2, 3})
				testdb.Exec(t, db, statement)
				check.Equal(t, []int64{next("a"), next("made and lost")}, []int64{1002, 1001})
				check.Equal(t, log.Count("may have lost commits"), 1)
			})
		}
	}
}
