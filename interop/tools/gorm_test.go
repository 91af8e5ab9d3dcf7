package tools

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

type Model struct {
	ID      string    `gorm:"column:accountid;primaryKey;default:(-)"`
	Number  string    `gorm:"column:accountnumber"`
	Name    string    `gorm:"column:name"`
	Revenue string    `gorm:"column:revenue"`
	OnHold  time.Time `gorm:"column:lastonholdtime"`
}

func (Model) TableName() string { return "account" }

func modelsOf(accounts []Account) (models []Model) {
	for _, a := range accounts {
		models = append(models, Model{Number: a.Number, Name: a.Name, Revenue: a.Revenue, OnHold: a.OnHold})
	}
	return models
}

func (o *org) gorm() *gorm.DB {
	sqlDB := o.db()
	db, err := gorm.Open(postgres.New(postgres.Config{Conn: sqlDB}))
	require.NoError(o.t, err)
	return db.Session(&gorm.Session{Logger: logger.Discard})
}

func loadWithGORM(o *org, accounts []Account) error {
	db, models := o.gorm(), modelsOf(accounts)
	err := db.CreateInBatches(models, 1000).Error
	return err
}

func TestGORMReturnsIdsUpsertsAndFinds(t *testing.T) {
	o, all := newOrg(t), accounts(5)
	db, models := o.gorm(), modelsOf(all[:4])
	require.NoError(t, db.CreateInBatches(models, 3).Error)
	for _, m := range models {
		assert.Equal(t, o.Find("account", "accountnumber", m.Number)[0]["accountid"], m.ID)
	}

	all[0].Name = "Upserted"
	again := modelsOf(all)
	again[1].Revenue = "999" // not among the columns to update
	onConflict := clause.OnConflict{Columns: []clause.Column{{Name: "accountnumber"}}, DoUpdates: clause.AssignmentColumns([]string{"name"})}
	require.NoError(t, db.Clauses(onConflict).Create(again).Error)
	assert.Equal(t, models[0].ID, again[0].ID)
	o.holds(all)

	var found []Model
	require.NoError(t, db.Where("revenue > ?", 2).Order("accountnumber").Limit(2).Find(&found).Error)
	assert.Equal(t, models[2:], found)

	models[2].Name, all[2].Name = "Saved", "Saved"
	require.NoError(t, db.Save(&models[2]).Error)
	require.NoError(t, db.Delete(&again[4]).Error)
	o.holds(all[:4])
}

// For a model with no id to read back, GORM calls Exec, and drops the error of RowsAffected.
func TestGORMHearsOfARejectedRowWithoutReturning(t *testing.T) {
	type Plain struct{ Name string }
	for _, skipTransaction := range []bool{false, true} {
		db := newOrg(t).gorm().Session(&gorm.Session{SkipDefaultTransaction: skipTransaction})
		rows := []Plain{{"One"}, {strings.Repeat("x", 161)}, {"Three"}, {"Four"}}
		assert.ErrorContains(t, db.Table("account").CreateInBatches(rows, 3).Error, "row 2 rejected")
	}
}

func TestGORMSettingsThatTheDocsName(t *testing.T) {
	o, all := newOrg(t), accounts(4)
	db, models := o.gorm(), modelsOf(all)
	inBatches := func(tx *gorm.DB) error { return tx.CreateInBatches(models[:3], 2).Error }
	require.ErrorContains(t, db.Transaction(inBatches), "savepoints")
	require.NoError(t, db.Session(&gorm.Session{DisableNestedTransaction: true}).Transaction(inBatches))

	models[3].ID = "6f1c2d8b-11aa-4f6e-9a53-0e3f7e4a47d0"
	require.ErrorContains(t, db.Save(&models[3]).Error, "row 1 rejected")
	require.NoError(t, db.Session(&gorm.Session{SkipDefaultTransaction: true}).Save(&models[3]).Error)
	o.holds(all)
}
