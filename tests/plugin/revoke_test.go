package plugin_test

import (
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

type Share struct {
	ID    types.ID    `gorm:"primaryKey;snowflake"`
	Token *types.UUID `gorm:"uuidbin"`
	Kept  *types.UUID `gorm:"uuidbin;<-:create"`
	Sure  *types.UUID `gorm:"uuidbin;not null"`
	Views int
}

func TestSaveIgnoresNoRevocation(t *testing.T) {
	for name, save := range map[string]func(*gorm.DB, Share) error{
		"a struct":    func(db *gorm.DB, s Share) error { return db.Save(&s).Error },
		"a list":      func(db *gorm.DB, s Share) error { return db.Save([]Share{s}).Error },
		"all columns": func(db *gorm.DB, s Share) error { return db.Select("*").Updates(&s).Error },
	} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, d testdb.DB) {
				db, want := open(t, d, &Share{}), Share{}
				check.Must(t, db.Create(&want).Error)
				check.ErrorHas(t, save(db, Share{ID: want.ID, Views: 1}), "Share.Token", "it is nil, but the stored row has a value")
				wantStored(t, db, "id", want)

				want.Views = 2
				check.Must(t, save(db.Omit("Token"), Share{ID: want.ID, Views: 2}))
				wantStored(t, db, "id", want)

				want.Views, want.Token = 3, nil
				check.Must(t, db.Model(&Share{ID: want.ID}).Update("token", nil).Error)
				check.Must(t, save(db, Share{ID: want.ID, Views: 3}))
				wantStored(t, db, "id", want)
			})
		})
	}
}
