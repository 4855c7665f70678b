// Package tables measures the plugin's work on real MySQL and Postgres tables: what
// reading ids back adds to an upsert, and how a backfill scales.
//
//	scripts/with-servers go test -C bench -run NONE -bench . ./tables
package tables
