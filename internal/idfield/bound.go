package idfield

import (
	"fmt"

	"github.com/gormid/gormid/uuidbin"
)

// BoundUUID is bytes to a driver, and a UUID rather than "<binary>" in GORM's
// log. A Value method would hide String from the log.
type BoundUUID []byte

func (b BoundUUID) String() string {
	u := []byte(b)
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// BoundSwapped is a BoundUUID whose bytes are swapped.
type BoundSwapped []byte

func (b BoundSwapped) String() string {
	u := uuidbin.Unswap([16]byte(b))
	return BoundUUID(u[:]).String()
}

// BoundText is the argument of sqlscan.HexPlaceholder.
type BoundText string

func (b BoundText) String() string { return string(b) }
