package catalog

import "testing"

func TestOnlyExpressionsThatTakeAnyIDAreUnderstood(t *testing.T) {
	for want, expressions := range map[bool][]string{
		true: {
			"", "(other < 5)", "lower(name)", "('id' = name)", "CHECK ((id > 0))", "(`id` <> 13)", `("id" >= '-1'::integer)`,
			"((id IS NULL) OR (other IS NOT NULL))", "`id` is null or `other` > 0 and `id` <> `other`", "(other < id)",
			"((id)::text <> ''::text)", "(num_nonnulls(id, other) = 1)", "COALESCE(other, id), lower", "((coalesce(`id`,0)),`other`)",
			"(id IS DISTINCT FROM other)", "((coalesce(`id`,0)),(lower(`name`)))", "`kind` not in ('a','b') or `id` is not null",
			"o GENERATED ALWAYS AS ((`id` is not null)) STORED",
		},
		false: {
			"(id < 1000)", "(1000 > id)", "(id = 1)", "ok(id)", "(id)::integer", "((id % 2) = 0)", "(NOT (id > 5))", "other + `id` > 0",
			"(id = other)", "(id <= other)", "((id > 1000) IS FALSE)", "!(`id` > 5)",
			"(NOT (path @> ARRAY[id]))", "(COALESCE(id, 0) < 5)", "DEFAULT (`id`)", "DEFAULT `id`", "AS (`id`) STORED", "`id` between 1 and 9",
		},
	} {
		for _, expression := range expressions {
			if isUnderstood(expression, "id") != want {
				t.Errorf("%s has the shape %s; want understood = %v", expression, shapeOf(expression, "id"), want)
			}
		}
	}
}

func TestAPartialIndexMayCompareAnIDInAnyWay(t *testing.T) {
	for predicate, want := range map[string]bool{"(id = 0)": true, "((id IS NOT NULL) AND (NOT archived))": true, "ok(id)": false} {
		if isPlainPredicate(predicate, "id") != want {
			t.Errorf("%s: want %v", predicate, want)
		}
	}
}
