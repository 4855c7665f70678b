package main

import (
	"fmt"
	"io"
	"os"
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestEitherIDLeadsToTheShardOfBoth(t *testing.T) {
	vtgate := os.Getenv("GORMID_TEST_VITESS")
	if vtgate == "" {
		t.Skip("GORMID_TEST_VITESS is not set; scripts/test-clusters sets it")
	}
	open := func(target string) *gorm.DB { return testdb.DB{Driver: "mysql", DSN: vtgate + target}.Gorm(t) }
	app := open("app")
	check.Must(t, app.Exec("DELETE FROM users").Error)
	check.Must(t, app.Exec("DELETE FROM orders").Error)
	// In this mode, Vitess refuses a transaction that touches a second shard.
	check.Must(t, run(t.Context(), io.Discard, vtgate+"app?transaction_mode='single'", 60))

	total := 0
	for _, shard := range []string{"-80", "80-"} {
		var users []User
		check.Must(t, open("app:"+shard).Preload("Orders").Find(&users).Error)
		if total += len(users); len(users) < 10 {
			t.Fatalf("shard %s has only %d of 60 users", shard, len(users))
		}
		for _, user := range users {
			check.Equal(t, len(user.Orders), 2)
		}
		user := users[0]
		check.Equal(t, shardsAsked(t, app, fmt.Sprint("users WHERE id = ", user.ID)), []string{shard})
		check.Equal(t, shardsAsked(t, app, fmt.Sprint("orders WHERE id = ", user.Orders[0].ID)), []string{shard})
		// Vitess does not know that the two ids agree.
		check.Equal(t, len(shardsAsked(t, app, fmt.Sprint("orders WHERE user_id = ", user.ID))), 2)
	}
	check.Equal(t, total, 60)
}

// shardsAsked returns the shards that Vitess sends a SELECT to.
func shardsAsked(t *testing.T, db *gorm.DB, from string) (shards []string) {
	var sent []struct{ Shard string }
	check.Must(t, db.Raw("VEXPLAIN QUERIES SELECT * FROM "+from).Scan(&sent).Error)
	for _, query := range sent {
		shards = append(shards, query.Shard)
	}
	return shards
}
