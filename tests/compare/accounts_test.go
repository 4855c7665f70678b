//go:build !race

package compare_test

import (
	"reflect"

	"gorm.io/gorm"
)

// These are the models of the stories. K is the type of a key, and E has the email.
// Reflection makes their values, so that no function is compiled for each type of key.

type Account[K comparable, E any] struct {
	ID        K `gorm:"primaryKey"`
	Address   E `gorm:"embedded"`
	Name      string
	Tenant    int
	Token     string       `gorm:"uuidbin;size:36"`
	Comments  []Comment[K] `gorm:"foreignKey:AccountID"`
	DeletedAt gorm.DeletedAt
}

type UniqueEmail struct {
	Email string `gorm:"size:50;unique"`
}

type PlainEmail struct {
	Email string `gorm:"size:50"`
}

type Comment[K comparable] struct {
	ID        K `gorm:"primaryKey"`
	Name      string
	AccountID K
}

type Post[K comparable, E any] struct {
	ID        K `gorm:"primaryKey"`
	Name      string
	Tenant    int
	AccountID *K
	Account   *Account[K, E] `gorm:"foreignKey:AccountID"`
}

// accountModels has a zero value of each model.
type accountModels struct{ account, comment, post any }

func accountModelsOf[K comparable]() map[string]accountModels {
	return map[string]accountModels{
		"declared":   {Account[K, UniqueEmail]{}, Comment[K]{}, Post[K, UniqueEmail]{}},
		"undeclared": {Account[K, PlainEmail]{}, Comment[K]{}, Post[K, PlainEmail]{}},
	}
}

func (m accountModels) all() []any { return []any{fresh(m.account), fresh(m.comment), fresh(m.post)} }

// The emails of the first rows, and the tenant that the stories act for.
const (
	knownEmail  = "known"
	hiddenEmail = "hidden" // if there is a filter
	ownTenant   = 1
)

// accountTables all start with a key and a name that no other row has. The name of a
// comment or a post starts with its account's email, which shows where it belongs.
func accountTables(c choices) map[string]table {
	hidden := "B hidden secret-b old 2 -"
	if c["filter"] == "soft delete" {
		hidden = "B hidden secret-b old 1 2020-01-01"
	}
	return map[string]table{
		"accounts": {
			"id:key email:text token:text name:text tenant:int deleted_at:time", "PRIMARY KEY (id)",
			"A known secret-a old 1 -, " + hidden + ", C third secret-c old 1 -",
		},
		"comments": {"id:key name:text account_id:ref", "PRIMARY KEY (id)", "A known/old A, B third/old C"},
		"posts":    {"id:key name:text account_id:ref tenant:int", "PRIMARY KEY (id)", "A third/old C 1"},
	}
}

// value is what the caller holds throughout a story.
type value struct {
	accounts reflect.Value // a slice
	posts    reflect.Value // a slice with one for each account, or empty
}

func (m accountModels) newValue(s story, knownKey any) value {
	n := len(s.emails)
	v := value{sliceOf(m.account, n), sliceOf(m.post, 0)}
	if s.isAssociation {
		v.posts = sliceOf(m.post, n)
	}
	for i, account := range v.accounts.Seq2() {
		account.FieldByName("Name").SetString("given")
		account.FieldByName("Tenant").SetInt(ownTenant)
		if s.hasComments {
			account.FieldByName("Comments").Set(sliceOf(m.comment, 1))
		}
		if s.hasKnownKey && s.emails[i.Int()] == knownEmail {
			account.FieldByName("ID").Set(reflect.ValueOf(knownKey))
		}
	}
	for i := range v.posts.Len() {
		v.posts.Index(i).FieldByName("Tenant").SetInt(ownTenant)
		v.posts.Index(i).FieldByName("Account").Set(v.accounts.Index(i).Addr())
	}
	for i, email := range s.emails {
		v.setEmail(i, email)
	}
	return v
}

// sliceOf returns an addressable slice of n zero values.
func sliceOf(model any, n int) reflect.Value {
	list := reflect.ValueOf(listOf(model)).Elem()
	list.Set(reflect.MakeSlice(list.Type(), n, n))
	return list
}

func (v value) setEmail(i int, email string) {
	account := v.accounts.Index(i)
	account.FieldByName("Address").Field(0).SetString(email)
	for _, comment := range account.FieldByName("Comments").Seq2() {
		comment.FieldByName("Name").SetString(email + "/new")
	}
	if i < v.posts.Len() {
		v.posts.Index(i).FieldByName("Name").SetString(email + "/new")
	}
}

// structOrList returns a pointer to a slice, or to its element if it has only one.
func structOrList(list reflect.Value) any {
	if list.Len() == 1 {
		return list.Index(0).Addr().Interface()
	}
	return list.Addr().Interface()
}

// held is one struct in the caller's value. A zero key is "".
type held struct{ table, key, name, token string }

// held lists the structs, always in the same order.
func (v value) held() (all []held) {
	add := func(table string, item, name reflect.Value, token string) {
		h := held{table: table, name: name.String(), token: token}
		if id := item.FieldByName("ID"); !id.IsZero() {
			h.key = textOf(id.Interface())
		}
		all = append(all, h)
	}
	for _, account := range v.accounts.Seq2() {
		add("accounts", account, account.FieldByName("Address").Field(0), account.FieldByName("Token").String())
		for _, comment := range account.FieldByName("Comments").Seq2() {
			add("comments", comment, comment.FieldByName("Name"), "")
		}
	}
	for _, post := range v.posts.Seq2() {
		add("posts", post, post.FieldByName("Name"), "")
	}
	return all
}
