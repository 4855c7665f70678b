package main

import (
	_ "embed"
	"errors"
	"log"
	"net/http"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"

	"github.com/gormid/gormid/types"
)

//go:embed index.html
var indexHTML []byte

const pageSize = 5

// Order is both the row and the JSON.
type Order struct {
	ID     types.IDOf[Order]    `gorm:"primaryKey;snowflake" json:"id"`
	Ticket types.UUIDOf[Ticket] `gorm:"uuidbin" json:"ticket"`
	Item   string               `json:"item"`
}

// IDPrefix makes an order's id read like "ord_1v9kq2m8x0004".
func (Order) IDPrefix() string { return "ord" }

// Ticket is a kind of id that has no model of its own.
type Ticket struct{}

// IDPrefix makes a ticket read like "tkt_01h455vb4pex5vsknk084sn02q".
func (Ticket) IDPrefix() string { return "tkt" }

// Page is one page of orders, oldest first. Next is the "after" of the next page, if there is one.
type Page struct {
	Orders []Order           `json:"orders"`
	Next   types.IDOf[Order] `json:"next,omitzero"`
}

type orders struct{ db *gorm.DB }

func routes(db *gorm.DB) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	router, o := gin.New(), orders{db}
	router.GET("/", func(c *gin.Context) { c.Data(http.StatusOK, "text/html; charset=utf-8", indexHTML) })
	router.POST("/orders", o.create)
	router.GET("/orders", o.list)
	router.GET("/orders/:id", o.fetch)
	return router
}

// create binds its own struct. Binding an Order would let clients choose ids.
func (o orders) create(c *gin.Context) {
	var request struct {
		Item string `json:"item" form:"item" binding:"required,max=100"`
	}
	if accept(c, c.ShouldBind(&request)) {
		order := Order{Item: request.Item}
		err := o.db.WithContext(c.Request.Context()).Create(&order).Error
		respond(c, http.StatusCreated, order, err)
	}
}

func (o orders) list(c *gin.Context) {
	var request struct {
		After types.IDOf[Order] `form:"after"`
	}
	if accept(c, c.ShouldBindQuery(&request)) {
		var page Page
		err := o.db.WithContext(c.Request.Context()).Where("id > ?", request.After).Order("id").Limit(pageSize + 1).
			Find(&page.Orders).Error
		if len(page.Orders) > pageSize {
			page = Page{page.Orders[:pageSize], page.Orders[pageSize-1].ID}
		}
		respond(c, http.StatusOK, page, err)
	}
}

func (o orders) fetch(c *gin.Context) {
	var request struct {
		ID types.IDOf[Order] `uri:"id"`
	}
	if accept(c, c.ShouldBindUri(&request)) {
		var order Order
		err := o.db.WithContext(c.Request.Context()).First(&order, request.ID).Error
		respond(c, http.StatusOK, order, err)
	}
}

// accept answers 400 with the reason if binding failed.
func accept(c *gin.Context, err error) bool {
	if err != nil {
		c.JSON(http.StatusBadRequest, gin.H{"error": err.Error()})
	}
	return err == nil
}

func respond[T any](c *gin.Context, status int, body T, err error) {
	switch {
	case errors.Is(err, gorm.ErrRecordNotFound):
		c.JSON(http.StatusNotFound, gin.H{"error": "no such order"})
	case err != nil:
		log.Print(err)
		c.JSON(http.StatusInternalServerError, gin.H{"error": "internal error"})
	default:
		c.JSON(status, body)
	}
}
