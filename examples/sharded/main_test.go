package main

import (
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestMain(m *testing.M) {
	if os.Getenv("GORMID_RUN_MAIN") != "" {
		main()
		return
	}
	m.Run()
}

func TestItRunsWithNoSetUp(t *testing.T) {
	check.Must(t, run(t.Context(), "sqlite", nil, 10))
	check.ErrorHas(t, run(t.Context(), "mysql", nil, 1), "one DSN for each shard")
}

func TestTwoWritersPutEachRowOnItsShard(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, first testdb.DB) {
		databases := []testdb.DB{first, testdb.New(t, first.Kind), testdb.New(t, first.Kind)}
		args := []string{"-users", "200", "-driver", first.Gorm(t).Name()}
		for _, d := range databases {
			d.Gorm(t, &User{}, &Order{}) // two migrations at once would collide
			args = append(args, d.DSN)
		}
		var wg sync.WaitGroup
		for range 2 {
			wg.Go(func() {
				cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
				cmd.Env = append(os.Environ(), "GORMID_RUN_MAIN=1")
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, output)
				}
			})
		}
		wg.Wait()

		var all []int64
		for shard, d := range databases {
			var (
				db    = d.Gorm(t)
				users []User
			)
			check.Must(t, db.Preload("Orders").Find(&users).Error)
			if len(users) < 60 {
				t.Fatalf("shard %d has only %d of 400 users", shard, len(users))
			}
			for _, user := range users {
				check.Equal(t, len(user.Orders), 2)
				for _, id := range []int64{int64(user.ID), int64(user.Orders[0].ID), int64(user.Orders[1].ID)} {
					check.Equal(t, id%3, int64(shard))
					all = append(all, id)
				}
			}
		}
		check.Equal(t, len(all), 2*200*3)
		check.Distinct(t, all)
	})
}
