//go:build go1.27

package types_test

import (
	"testing"
	"uuid"
)

func BenchmarkStandardUUID(b *testing.B) { benchmark(b, uuid.UUID(example)) }
