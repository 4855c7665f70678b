package gormid_test

import (
	"context"
	"fmt"
	"log"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/types"
)

func Example() {
	type User struct {
		ID    types.ID `gorm:"primaryKey;snowflake"`
		Email string   `gorm:"unique"`
	}
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err != nil {
		log.Fatal(err)
	}
	ids := gormid.New(gormid.Config{})
	if err := db.Use(ids); err != nil {
		log.Fatal(err)
	}
	defer ids.Close()
	_ = db.AutoMigrate(&User{})

	first, again := User{Email: "a@example.com"}, User{Email: "a@example.com"}
	db.Create(&first)
	db.Clauses(clause.OnConflict{DoNothing: true}).Create(&again)
	fmt.Println(first.ID > 0, again.ID == first.ID)
	// Output: true true
}

// A Func can replace a built-in tag, or add one.
func ExampleFunc() {
	type User struct {
		ID types.ID `gorm:"primaryKey;snowflake"`
	}
	db, err := gorm.Open(sqlite.Open(":memory:"), &gorm.Config{DryRun: true})
	if err != nil {
		log.Fatal(err)
	}
	_ = db.Use(gormid.New(gormid.Config{Generators: map[string]gormid.Func{
		"snowflake": func(context.Context, *schema.Field) (any, error) { return 42, nil },
	}}))

	var user User
	db.Create(&user)
	fmt.Println(user.ID)
	// Output: 42
}
