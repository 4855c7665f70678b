package plugin_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gormid/gormid"
	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/internal/testkit/testdb"
	"github.com/gormid/gormid/snowflake"
)

// tagsKeys is the Config of an application whose ids never reach JavaScript.
var tagsKeys = gormid.Config{Tag: autoIncrementKeys, Lease: snowflake.LeaseConfig{Layout: snowflake.Twitter()}}

func TestConfigTagRefusesANumberThatJavaScriptWouldRound(t *testing.T) {
	type Legacy struct{ ID int64 }
	testdb.Each(t, func(t *testing.T, d testdb.DB) {
		db := use(t, d.Gorm(t, &Legacy{}), gormid.Config{Tag: autoIncrementKeys})
		refusal := db.Create(&Legacy{}).Error
		check.ErrorHas(t, refusal, "Legacy.ID: Config.Tag", "JavaScript", `json:",string"`, "snowflake.Twitter()")
		check.ErrorHas(t, gormid.Check(db, &Legacy{}), refusal.Error())
		wantStored(t, db, "id", []Legacy{}...)

		// The cure must suit a node table that the default layout has made.
		check.Must(t, use(t, d.Gorm(t), tagsKeys).Create(&Legacy{}).Error)
	})
}

func TestConfigTagAllowsWhatIsSafeOrChosen(t *testing.T) {
	type Number struct{ ID int64 }
	type Quoted struct {
		ID int64 `json:",string"`
	}
	type Hidden struct {
		ID int64 `json:"-"`
	}
	db := dry(t, gormid.Config{Tag: autoIncrementKeys})
	for _, value := range []any{&Quoted{}, &Hidden{}, &hiddenKey{}, &Order{}} {
		check.Must(t, db.Create(value).Error)
	}
	ids, err := snowflake.Fake(snowflake.Twitter())
	check.Must(t, err)
	small := snowflake.LeaseConfig{Layout: snowflake.JSSafe()}
	for _, config := range []gormid.Config{{Snowflake: ids}, {Lease: small}} {
		config.Tag = autoIncrementKeys
		check.Must(t, dry(t, config).Create(&Number{}).Error)
	}
}

func TestInspectPlansTheMigrationOfAModelThatIsRefusedForItsJSON(t *testing.T) {
	type Lodger struct {
		ID      int64
		HouseID int64
	}
	type House struct {
		ID      int64
		Lodgers []Lodger
	}
	testdb.Servers(t, func(t *testing.T, d testdb.DB) {
		key := map[bool]string{true: "int AUTO_INCREMENT", false: "serial"}[d.IsMySQL()]
		testdb.Exec(t, d.SQL(t), "CREATE TABLE houses (id "+key+" PRIMARY KEY)",
			"CREATE TABLE lodgers (id "+key+" PRIMARY KEY, house_id int)")
		refused := inspect(t, use(t, d.Gorm(t), gormid.Config{Tag: autoIncrementKeys}), &House{})
		chosen := inspect(t, use(t, d.Gorm(t), tagsKeys), &House{})
		check.Equal(t, len(refused.Before) > 0, true)
		check.Equal(t, [][]string{refused.Before, refused.After}, [][]string{chosen.Before, chosen.After})

		refused.Findings = slices.DeleteFunc(refused.Findings, func(f gormid.Finding) bool {
			return !strings.Contains(f.Problem, "JavaScript")
		})
		wantReport(t, gormid.Report{Findings: refused.Findings},
			"error: House.ID: Config.Tag", "warning: Lodger.ID: JSON", "warning: Lodger.HouseID: JSON")
	})
}
