package gormid

import (
	"time"

	"gorm.io/gorm"

	"github.com/gormid/gormid/types"
)

// Model is [gorm.Model] with a snowflake for its key. Embed it in place of that one.
type Model struct {
	ID        types.ID `gorm:"primaryKey;snowflake"`
	CreatedAt time.Time
	UpdatedAt time.Time
	DeletedAt gorm.DeletedAt `gorm:"index"`
}

// UUIDModel is [gorm.Model] with an ordered UUID for its key.
type UUIDModel struct {
	ID        types.UUID `gorm:"primaryKey;uuidbin"`
	CreatedAt time.Time
	UpdatedAt time.Time
	DeletedAt gorm.DeletedAt `gorm:"index"`
}
