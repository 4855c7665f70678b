package gormid

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/gormid/gormid/internal/idtext"
	"github.com/gormid/gormid/internal/rows"
	"github.com/gormid/gormid/internal/shardkey"
)

// Shards is a number of tables or databases. Its methods route by the rule that
// the shardBy tag puts into ids, so a key and the ids made for it agree.
type Shards int

// Of returns the shard of a key or an id, from 0 to n-1.
//
// An integer is taken modulo n, and so is a string of decimal digits. Any other
// string counts as its CRC-32, and a UUID as the CRC-32 of its canonical text.
// Of fails for nil, NULL, "", the zero UUID and other types, and if n is below 1.
// It also fails for the text of a prefixed id, whose shard is that of the parsed id.
func (n Shards) Of(key any) (int, error) {
	if n < 1 {
		return 0, fmt.Errorf("gormid: Shards is %d; it must be at least 1", n)
	}
	if text := rows.Unwrap(reflect.ValueOf(key)); text.Kind() == reflect.String && idtext.IsPrefixed(text.String()) {
		return 0, fmt.Errorf("gormid: choosing a shard: %s is an id's text, which is on another shard than that id; "+
			"pass the parsed id",
			idtext.Excerpt(text.String()))
	}
	shard, err := shardkey.Of(reflect.ValueOf(key), int64(n))
	if err != nil {
		return 0, fmt.Errorf("gormid: choosing a shard: %w", err)
	}
	return int(shard), nil
}

// KeySuffix returns the table suffix of a key's shard, with as many digits as n
// has: "_7" of 8 shards, "_07" of 64. It is a ShardingAlgorithm for gorm.io/sharding.
func (n Shards) KeySuffix(key any) (string, error) {
	shard, err := n.Of(key)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("_%0*d", len(strconv.Itoa(int(n))), shard), nil
}

// IDSuffix is KeySuffix for an id, and a ShardingAlgorithmByPrimaryKey for
// gorm.io/sharding. If n is below 1, it returns a suffix that names that fault.
func (n Shards) IDSuffix(id int64) string {
	suffix, err := n.KeySuffix(id)
	if err != nil {
		return "_gormid_shards_below_1"
	}
	return suffix
}
