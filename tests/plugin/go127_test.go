//go:build go1.27

package plugin_test

import (
	"testing"
	"uuid"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
)

func TestTheStandardUUID(t *testing.T) {
	type Standard struct {
		ID       uuid.UUID  `gorm:"primaryKey;uuidbin;type:uuid"`
		Optional *uuid.UUID `gorm:"uuidbin;type:uuid"`
		Email    string     `gorm:"size:9;unique"`
	}
	testdb.On(t, []string{"sqlite", "mariadb", "postgres"}, func(t *testing.T, d testdb.DB) {
		db, row, again := open(t, d, &Standard{}), Standard{}, Standard{}
		check.ErrorHas(t, db.Table("t").Create(withTag(uuid.UUID{}, "uuidbin")).Error, "uuid.UUID is bound as text", "type tag")
		err := db.Create(&row).Error
		if d.IsMySQL() { // its driver has a converter of its own
			check.ErrorHas(t, err, "unsupported type uuid.UUID")
			return
		}
		check.Must(t, err)
		wantSet(t, row.ID, *row.Optional)
		check.Must(t, db.Clauses(doNothing).Create(&again).Error)
		wantStored(t, db.Where("id = ?", row.ID), "id", again)
		check.Must(t, gormid.Check(db, &row))
	})
}
