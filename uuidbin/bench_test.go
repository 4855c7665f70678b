package uuidbin

import (
	"testing"
	"time"
)

func BenchmarkNewV7(b *testing.B) {
	for b.Loop() {
		NewV7()
	}
}

func BenchmarkNewV7Parallel(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			NewV7()
		}
	})
}

func BenchmarkNewV7At(b *testing.B) {
	at := time.Now()
	for b.Loop() {
		NewV7At(at)
	}
}

func BenchmarkNewV1(b *testing.B) {
	for b.Loop() {
		NewV1()
	}
}
