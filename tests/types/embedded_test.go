package types_test

import (
	"testing"

	"gorm.io/gorm"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/types"
)

func TestSavingANilEmbeddedStructKeepsItsNulls(t *testing.T) {
	type Approval struct {
		Note    string
		By      types.ID
		Receipt types.UUID
	}
	type Expense struct {
		ID       types.ID
		Approval *Approval `gorm:"embedded;embeddedPrefix:approval_"`
	}
	const areNull = "approval_note IS NULL AND approval_by IS NULL AND approval_receipt IS NULL"
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		bare := d.Gorm(t, &Expense{})
		check.Must(t, bare.Create(&Expense{ID: 1}).Error)
		for _, db := range []*gorm.DB{bare, withPlugin(t, d)} {
			var expense Expense
			check.Must(t, db.First(&expense).Error)
			for range 2 {
				check.Must(t, db.Save(&expense).Error)
				check.Equal(t, countRows(t, db.Model(&Expense{}).Where(areNull)), 1)
			}
			check.Equal(t, expense, Expense{ID: 1})
		}

		approved := Expense{ID: 1, Approval: &Approval{Note: "fine", By: 2}}
		check.Must(t, bare.Save(&approved).Error)
		check.Must(t, bare.Model(&approved).Update("approval_note", nil).Error)
		check.Equal(t, *approved.Approval, Approval{By: 2})
	})
}

func TestSavingANilEmbeddedStructKeepsItsPointerToAnIDNil(t *testing.T) {
	type Review struct {
		By     types.ID
		Deputy *types.ID
	}
	type Draft struct {
		ID types.ID
		*Review
	}
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db, draft := d.Gorm(t, &Draft{}), Draft{ID: 1}
		check.Must(t, db.Save(&draft).Error)
		check.Must(t, db.Save(&draft).Error)
		check.Equal(t, draft, Draft{ID: 1})
		check.Equal(t, countRows(t, db.Model(&Draft{}).Where(row{"by": nil})), 1)
	})
}
