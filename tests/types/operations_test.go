package types_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// operation is one use of GORM, and returns what its caller would see.
type operation func(db *gorm.DB) (any, error)

type row = map[string]any

func (w world[K]) operations(ctx context.Context) map[string]operation {
	all := map[string]operation{}
	for name, scope := range w.conditions() {
		all["find by the condition "+name] = func(db *gorm.DB) (any, error) { return find[Van[K]](scope(db)) }
		all["update and delete by the condition "+name] = func(db *gorm.DB) (any, error) {
			if err := scope(db).Model(&Van[K]{}).Update("name", "x").Error; err != nil {
				return nil, err
			}
			return affected(scope(db).Delete(&Van[K]{}))
		}
	}
	for _, more := range []map[string]operation{w.reads(), w.writes(), w.associations(), w.generics(ctx)} {
		maps.Copy(all, more)
	}
	return all
}

func find[T any](db *gorm.DB, conditions ...any) (any, error) {
	var rows []T
	err := db.Find(&rows, conditions...).Error
	return rows, err
}

func affected(db *gorm.DB) (any, error) { return db.RowsAffected, db.Error }

// into returns the value that a call filled or changed.
func into[T any](value T, call func(*T) *gorm.DB) (any, error) {
	err := call(&value).Error
	return value, err
}

// asRead returns a van's key as First(&map) gives it: an int64, or a UUID's text.
func (w world[K]) asRead(db *gorm.DB, key K) any {
	var van row
	db.Model(&Van[K]{}).First(&van, key)
	return van["id"]
}

func (w world[K]) conditions() map[string]func(*gorm.DB) *gorm.DB {
	a, b, c, d := w.a, w.b, w.c, w.d
	all := map[string]func(*gorm.DB) *gorm.DB{}
	for name, args := range map[string][]any{
		"key": {b}, "pointer": {&b}, "keys": {[]K{a, c}}, "pointers": {[]*K{&a, &c}}, "array": {[2]K{a, c}}, "two arguments": {a, c},
		"absent key": {d}, "zero": {"id = ?", *new(K)}, "=": {"id = ?", c}, "column": {"id", b}, "column and nil": {"depot_id", (*K)(nil)},
		"= nil": {"depot_id = ?", (*K)(nil)}, "IN (nil)": {"depot_id IN (?)", (*K)(nil)}, "(=)": {"id = (?)", &b},
		"IN (one)": {"id IN (?)", b}, "IN (list)": {"id IN (?)", []K{a, c}}, "IN list": {"id IN ?", []K{a, c}},
		"IN none": {"id IN ?", []K{}}, "IN any": {"id IN ?", []any{a, &c}}, "IN (?, ?)": {"id IN (?, ?)", a, c},
		"tuples": {"(id, depot_id) IN ?", [][]any{{a, a}, {b, c}}}, "COALESCE": {"id = COALESCE(?, depot_id)", b},
		"named": {"id = @id", sql.Named("id", b)}, "named in a map": {"id IN (@id)", row{"id": b}}, "named list": {"id IN @ids", row{"ids": []K{a, c}}},
		"map": {row{"id": b}}, "map of a list": {row{"id": []K{a, c}}}, "map of a pointer": {row{"depot_id": &b}},
		"map of nil": {row{"depot_id": (*K)(nil)}}, "map of zero": {row{"depot_id": *new(K)}},
		"struct": {&Van[K]{ID: b}}, "struct with a pointer": {Van[K]{DepotID: &a}}, "struct with nil": {&Van[K]{}, "DepotID"},
		"Eq": {clause.Eq{Column: "id", Value: c}}, "Neq": {clause.Neq{Column: "id", Value: c}}, "clause.IN": {clause.IN{Column: "id", Values: []any{a, b}}},
		"Expr": {gorm.Expr("id IN (?)", b)}, "bare Expr": {clause.Expr{SQL: "id = ?", Vars: []any{b}, WithoutParentheses: true}},
	} {
		all[name] = func(db *gorm.DB) *gorm.DB { return db.Where(args[0], args[1:]...) }
		all["not "+name] = func(db *gorm.DB) *gorm.DB { return db.Not(args[0], args[1:]...) }
	}
	for name, subquery := range map[string]func(*gorm.DB) *gorm.DB{
		"built":      func(db *gorm.DB) *gorm.DB { return db.Model(&Depot[K]{}).Select("id").Where("id IN (?)", b) },
		"table":      func(db *gorm.DB) *gorm.DB { return db.Table("depots").Select("id").Where(row{"id": []K{a, c}}) },
		"raw":        func(db *gorm.DB) *gorm.DB { return db.Raw("SELECT id FROM depots WHERE id IN (?)", b) },
		"raw absent": func(db *gorm.DB) *gorm.DB { return db.Raw("SELECT id FROM depots WHERE id IN (?)", d) },
		"raw list":   func(db *gorm.DB) *gorm.DB { return db.Raw("SELECT id FROM depots WHERE id IN ?", []K{b, c}) },
		"raw named":  func(db *gorm.DB) *gorm.DB { return db.Raw("SELECT id FROM depots WHERE id IN (@id)", row{"id": &b}) },
		"raw in raw": func(db *gorm.DB) *gorm.DB {
			return db.Raw("SELECT id FROM depots WHERE id IN (?)", db.Raw("SELECT id FROM routes WHERE id IN (?)", b))
		},
	} {
		all[name+" subquery"] = func(db *gorm.DB) *gorm.DB { return db.Where("depot_id IN (?)", subquery(db)) }
	}
	all["group"] = func(db *gorm.DB) *gorm.DB { return db.Where(db.Where(a).Or(row{"depot_id": b})) }
	all["key as read"] = func(db *gorm.DB) *gorm.DB { return db.Where(row{"id": w.asRead(db, b)}) }
	all["keys as read"] = func(db *gorm.DB) *gorm.DB {
		return db.Not(row{"id": []any{w.asRead(db, a), w.asRead(db, b)}}).Or("depot_id", w.asRead(db, a))
	}
	return all
}

func (w world[K]) reads() map[string]operation {
	a, b, c := w.a, w.b, w.c
	return map[string]operation{
		"First": func(db *gorm.DB) (any, error) {
			return into(Van[K]{}, func(v *Van[K]) *gorm.DB { return db.First(v, b) })
		},
		"Take by the struct's key": func(db *gorm.DB) (any, error) {
			return into(Van[K]{ID: b}, func(v *Van[K]) *gorm.DB { return db.Take(v) })
		},
		"First over a column that is now NULL": func(db *gorm.DB) (any, error) {
			return into(Van[K]{ID: c, DepotID: ptr(a)}, func(v *Van[K]) *gorm.DB { return db.First(v).Session(&gorm.Session{NewDB: true}).Save(v) })
		},
		"range": func(db *gorm.DB) (any, error) { return find[Van[K]](db, "id > ? AND id <= ?", a, c) },
		"Having": func(db *gorm.DB) (any, error) {
			return find[Van[K]](db.Select("id").Group("id").Having("id IN (?)", b))
		},
		"Raw": func(db *gorm.DB) (any, error) { return find[Van[K]](db.Raw("SELECT * FROM vans WHERE id IN (?)", b)) },
		"from raw": func(db *gorm.DB) (any, error) {
			return find[Route[K]](db.Table("(?) AS r", db.Raw("SELECT * FROM routes WHERE id IN (?)", b)))
		},
		"order by a key": func(db *gorm.DB) (any, error) {
			return find[Van[K]](db.Order(clause.OrderBy{Expression: gorm.Expr("id IN (?) DESC", b)}).Limit(1))
		},
		"Pluck": func(db *gorm.DB) (any, error) {
			return into([]K{}, func(ids *[]K) *gorm.DB { return db.Model(&Van[K]{}).Distinct().Pluck("id", ids) })
		},
		"Pluck pointers": func(db *gorm.DB) (any, error) {
			return into([]*K{}, func(ids *[]*K) *gorm.DB { return db.Table("vans").Pluck("id", ids) })
		},
		"Scan into another struct": func(db *gorm.DB) (any, error) {
			return into([]Gate[K]{}, func(rows *[]Gate[K]) *gorm.DB { return db.Model(&Van[K]{}).Scan(rows) })
		},
		"Row": func(db *gorm.DB) (any, error) {
			var gate Gate[K]
			err := db.Model(&Van[K]{}).Select("id", "depot_id").Where(c).Row().Scan(&gate.ID, &gate.DepotID)
			return gate, err
		},
		"FindInBatches": func(db *gorm.DB) (any, error) {
			var batch, all []Van[K]
			err := db.FindInBatches(&batch, 2, func(*gorm.DB, int) error { all = append(all, batch...); return nil }).Error
			return all, err
		},
		"FirstOrInit": func(db *gorm.DB) (any, error) {
			return into(Van[K]{}, func(v *Van[K]) *gorm.DB { return db.Attrs(row{"depot_id": a}).FirstOrInit(v, Van[K]{ID: w.d}) })
		},
		"Joins": func(db *gorm.DB) (any, error) {
			return find[Van[K]](db.Joins("Depot").Joins("Depot.Gate").Joins("Shift"))
		},
		"Joins on a list": func(db *gorm.DB) (any, error) {
			return find[Van[K]](db.InnerJoins("Depot", db.Where(row{"id": []K{a, b}})))
		},
		"Joins on a struct": func(db *gorm.DB) (any, error) { return find[Van[K]](db.Joins("Depot", db.Where(&Depot[K]{ID: b}))) },
		"Joins in SQL": func(db *gorm.DB) (any, error) {
			return find[Van[K]](db.Joins("JOIN depots ON depots.id = vans.depot_id AND depots.id IN (?)", b))
		},
		"Preload all":                   func(db *gorm.DB) (any, error) { return find[Depot[K]](db.Preload(clause.Associations)) },
		"Preload nested":                func(db *gorm.DB) (any, error) { return find[Van[K]](db.Preload("Depot.Notes")) },
		"Preload with a condition":      func(db *gorm.DB) (any, error) { return find[Hub[K]](db.Preload("Routes", "id IN (?)", b)) },
		"Preload over two nil pointers": func(db *gorm.DB) (any, error) { return find[Van[K]](db.Preload("Shift")) },
	}
}

func ptr[T any](v T) *T { return &v }

func (w world[K]) writes() map[string]operation {
	a, b, c, d, e := w.a, w.b, w.c, w.d, w.e
	all := map[string]operation{
		"CreateInBatches": func(db *gorm.DB) (any, error) {
			return affected(db.CreateInBatches([]Van[K]{{ID: d, DepotID: &a}, {ID: e, Depot: &Depot[K]{ID: e}}}, 1))
		},
		"Create a map": func(db *gorm.DB) (any, error) {
			return affected(db.Model(&Van[K]{}).Create(row{"id": d, "DepotID": &a}))
		},
		"Create a map as read": func(db *gorm.DB) (any, error) {
			return affected(db.Model(&Gate[K]{}).Create(row{"id": w.asRead(db, b), "DepotID": w.asRead(db, c)}))
		},
		"Create maps as read": func(db *gorm.DB) (any, error) {
			return affected(db.Model(&Gate[K]{}).Create(&[]row{{"id": w.asRead(db, b)}, {"id": c, "depot_id": w.asRead(db, a)}}))
		},
		"upsert": func(db *gorm.DB) (any, error) {
			return affected(db.Clauses(clause.OnConflict{UpdateAll: true}).Create([]Gate[K]{{ID: a}, {ID: d, DepotID: &b}}))
		},
		"upsert with a key as read": func(db *gorm.DB) (any, error) {
			set := clause.Assignments(row{"depot_id": w.asRead(db, c)})
			return affected(db.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: set}).Create(&Gate[K]{ID: a}))
		},
		"FirstOrCreate": func(db *gorm.DB) (any, error) {
			return into(Gate[K]{}, func(g *Gate[K]) *gorm.DB {
				return db.Assign(row{"depot_id": b}).FirstOrCreate(g, row{"id": w.asRead(db, c)})
			})
		},
		"Save":           func(db *gorm.DB) (any, error) { return affected(db.Save(&Gate[K]{ID: a})) },
		"Save a new row": func(db *gorm.DB) (any, error) { return affected(db.Save(&Shift[K]{d, e})) },
		"update a list": func(db *gorm.DB) (any, error) {
			return affected(db.Model([]Van[K]{{ID: a}, {ID: c}}).Update("route_id", c))
		},
		"Delete by key":    func(db *gorm.DB) (any, error) { return affected(db.Delete(&Depot[K]{}, b)) },
		"Delete by keys":   func(db *gorm.DB) (any, error) { return affected(db.Unscoped().Delete(&Van[K]{}, []K{a, d})) },
		"Delete composite": func(db *gorm.DB) (any, error) { return affected(db.Delete([]Shift[K]{{a, b}, {b, d}})) },
		"Delete with children": func(db *gorm.DB) (any, error) {
			return affected(db.Select(clause.Associations).Delete(&Depot[K]{ID: a}))
		},
		"Exec": func(db *gorm.DB) (any, error) { return affected(db.Exec("INSERT INTO gates VALUES (?, ?)", d, &e)) },
	}
	// Each change is made to a pointer that is set and to one that is nil. What it
	// leaves in the struct matters, because the next Save writes that.
	for name, change := range map[string]func(db *gorm.DB) any{
		"a key":        func(*gorm.DB) any { return row{"depot_id": b} },
		"a pointer":    func(*gorm.DB) any { return row{"DepotID": ptr(b)} },
		"nil":          func(*gorm.DB) any { return row{"depot_id": nil} },
		"a typed nil":  func(*gorm.DB) any { return row{"depot_id": (*K)(nil)} },
		"an sql.Null":  func(*gorm.DB) any { return row{"depot_id": sql.Null[K]{}} },
		"an Expr":      func(*gorm.DB) any { return row{"depot_id": gorm.Expr("(?)", b)} },
		"a struct":     func(*gorm.DB) any { return Van[K]{DepotID: ptr(b)} },
		"a nil field":  func(*gorm.DB) any { return Van[K]{} },
		"a key, read":  func(db *gorm.DB) any { return row{"depot_id": w.asRead(db, b)} },
		"a raw select": func(db *gorm.DB) any { return row{"depot_id": db.Raw("SELECT id FROM depots WHERE id IN (?)", b)} },
	} {
		for i, van := range []func() Van[K]{func() Van[K] { return Van[K]{ID: a, DepotID: ptr(a)} }, func() Van[K] { return Van[K]{ID: c} }} {
			all[fmt.Sprint("Updates with ", name, i)] = func(db *gorm.DB) (any, error) {
				return into(van(), func(v *Van[K]) *gorm.DB { return db.Model(v).Select("DepotID").Updates(change(db)) })
			}
		}
	}
	return all
}

func (w world[K]) associations() map[string]operation {
	a, b, c, d := w.a, w.b, w.c, w.d
	all := map[string]operation{}
	// The owner is loaded first and saved afterwards, which must undo nothing.
	add := func(name string, owner, linked, other, list func() any) {
		for method, call := range map[string]func(*gorm.Association) (any, error){
			"Find":             func(as *gorm.Association) (any, error) { found := list(); return found, as.Find(found) },
			"Count":            func(as *gorm.Association) (any, error) { n := as.Count(); return n, as.Error },
			"Append":           func(as *gorm.Association) (any, error) { return nil, as.Append(other()) },
			"Replace":          func(as *gorm.Association) (any, error) { return nil, as.Replace(other()) },
			"Delete":           func(as *gorm.Association) (any, error) { return nil, as.Delete(linked()) },
			"Delete another":   func(as *gorm.Association) (any, error) { return nil, as.Delete(other()) },
			"Clear":            func(as *gorm.Association) (any, error) { return nil, as.Clear() },
			"Unscoped Clear":   func(as *gorm.Association) (any, error) { return nil, as.Unscoped().Clear() },
			"Unscoped Delete":  func(as *gorm.Association) (any, error) { return nil, as.Unscoped().Delete(linked()) },
			"Unscoped Replace": func(as *gorm.Association) (any, error) { return nil, as.Unscoped().Replace(other()) },
		} {
			all[name+" "+method] = func(db *gorm.DB) (any, error) {
				loaded := owner()
				loadErr := db.Preload(name).First(loaded, a).Error
				result, err := call(db.Model(loaded).Association(name))
				return []any{result, loaded}, errors.Join(loadErr, err, db.Save(loaded).Error)
			}
		}
	}
	depot, van := func() any { return &Depot[K]{} }, func() any { return &Van[K]{} }
	add("Depot", van, func() any { return &Depot[K]{ID: a} }, func() any { return &Depot[K]{ID: d} }, func() any { return &[]Depot[K]{} })
	delete(all, "Depot Unscoped Clear") // GORM builds invalid SQL for it, with any type of key.
	add("Gate", depot, func() any { return &Gate[K]{ID: a} }, func() any { return &Gate[K]{ID: d} }, func() any { return &[]Gate[K]{} })
	add("Vans", depot, func() any { return &Van[K]{ID: a} }, func() any { return &Van[K]{ID: c} }, func() any { return &[]Van[K]{} })
	add("Routes", func() any { return &Hub[K]{} }, func() any { return &Route[K]{ID: b} }, func() any { return &Route[K]{ID: d} }, func() any { return &[]Route[K]{} })
	add("Notes", depot, func() any { return &Note[K]{ID: c} }, func() any { return &Note[K]{ID: d} }, func() any { return &[]Note[K]{} })
	return all
}

func (w world[K]) generics(ctx context.Context) map[string]operation {
	a, b, c := w.a, w.b, w.c
	return map[string]operation{
		"G First": func(db *gorm.DB) (any, error) { return gorm.G[Van[K]](db).Where(b).First(ctx) },
		"G Count": func(db *gorm.DB) (any, error) { return gorm.G[Van[K]](db).Where("id IN (?)", b).Count(ctx, "*") },
		"G Raw": func(db *gorm.DB) (any, error) {
			return gorm.G[K](db).Raw("SELECT id FROM vans WHERE id IN (?)", b).Find(ctx)
		},
		"G Create": func(db *gorm.DB) (any, error) {
			return nil, gorm.G[Van[K]](db).Create(ctx, &Van[K]{ID: w.d, DepotID: &a})
		},
		"G Update": func(db *gorm.DB) (any, error) {
			return gorm.G[Van[K]](db).Where(a).Update(ctx, "depot_id", w.asRead(db, c))
		},
		"G Updates": func(db *gorm.DB) (any, error) {
			return gorm.G[Van[K]](db).Where([]K{a, c}).Updates(ctx, Van[K]{RouteID: &c})
		},
		"G Delete": func(db *gorm.DB) (any, error) { return gorm.G[Depot[K]](db).Not(b).Delete(ctx) },
		"G Set": func(db *gorm.DB) (any, error) {
			return gorm.G[Van[K]](db).Where(a).Set(clause.Assignments(row{"depot_id": w.asRead(db, c)})).Update(ctx)
		},
		"G Set and Create": func(db *gorm.DB) (any, error) {
			return nil, gorm.G[Gate[K]](db).Set(clause.Assignments(row{"id": w.asRead(db, c), "depot_id": b})).Create(ctx)
		},
		"G subquery": func(db *gorm.DB) (any, error) {
			return gorm.G[Van[K]](db).Where("depot_id IN (?)", gorm.G[Depot[K]](db).Select("id").Where("id IN (?)", b)).Find(ctx)
		},
		"G Joins": func(db *gorm.DB) (any, error) {
			return gorm.G[Van[K]](db).Joins(clause.Has("Depot"), func(on gorm.JoinBuilder, depot, _ clause.Table) error {
				on.Where("?.id IN ?", depot, []K{a, b})
				return nil
			}).Find(ctx)
		},
		"G Preload": func(db *gorm.DB) (any, error) {
			return gorm.G[Hub[K]](db).Preload("Routes", func(p gorm.PreloadBuilder) error { p.Where("id IN (?)", b); return nil }).Find(ctx)
		},
	}
}
