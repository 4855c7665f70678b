package opaque_test

import (
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
)

const snowflake = 1541815603606036480

func BenchmarkEncode(b *testing.B) {
	for b.Loop() {
		orderCodec.Encode(snowflake)
	}
}

func BenchmarkDecode(b *testing.B) {
	rotated := codec(b, "order", key(32), key(16))
	for name, size := range map[string]int{"key=current": 32, "key=old": 16} {
		token := codec(b, "order", key(size)).Encode(snowflake)
		b.Run(name, func(b *testing.B) {
			var err error
			for b.Loop() {
				_, err = rotated.Decode(token)
			}
			check.Must(b, err)
		})
	}
}
