package jsonschemas

import (
	"cmp"
	"go/ast"
	"go/types"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// dialect says how a Go type is read or written.
type dialect int

const (
	// written is what encoding/json gives. Objects stay open, since a later lernie may add keys.
	written dialect = iota
	// yaml is a config file: no key is needed, none is unknown, and any value may be empty.
	yaml
	// handwritten is JSON that people edit.
	handwritten
)

// generator turns types into schemas, and collects the named ones.
type generator struct {
	dialect dialect
	// home is the file that holds defs, as the schemas being made refer to it.
	home string
	defs map[string]*schema
}

// of returns the schema of "folder.Type", or of the anonymous struct in "folder/file.go".
func (g *generator) of(name string) *schema {
	if strings.HasSuffix(name, ".go") {
		found := load(path.Dir(name)).anonymous(path.Base(name))
		return g.convert(found, found.expr)
	}
	dir, name, _ := strings.Cut(name, ".")
	return g.named(load(dir), name)
}

func (g *generator) named(pkg *source, name string) *schema {
	found, key := pkg.lookUp(name), strings.TrimPrefix(path.Base(pkg.dir)+"."+name, "schemas.")
	if g.defs[key] == nil {
		def := new(schema)
		g.defs[key] = def // first, for the types that hold themselves
		inner := generator{dialect: g.dialect, defs: g.defs}
		if own, ok := marshalled[key]; ok {
			*def = own
		} else {
			*def = *inner.convert(found, found.expr)
		}
		if def.Description = found.doc; !slices.Contains(openEnded, key) {
			for _, value := range pkg.values[name] {
				def.Enum = append(def.Enum, value)
			}
		}
	}
	return &schema{Ref: g.home + "#/$defs/" + key}
}

func (g *generator) convert(in declared, expr ast.Expr) *schema {
	if known := g.builtin(types.ExprString(expr)); known != nil {
		return known
	}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return g.convert(in, expr.X)
	case *ast.ArrayType:
		list := g.typed("array")
		list.Items = g.convert(in, expr.Elt)
		if length, err := strconv.Atoi(types.ExprString(expr.Len)); err == nil {
			list.MinItems, list.MaxItems = &length, &length
		}
		return list
	case *ast.MapType:
		object := g.typed("object")
		object.AdditionalProperties = g.convert(in, expr.Value)
		return object
	case *ast.StructType:
		object := g.typed("object")
		object.Properties = map[string]*schema{}
		if g.dialect == yaml {
			object.AdditionalProperties = &schema{Not: &schema{}}
		}
		g.addFields(object, in, expr, g.dialect != yaml)
		return object
	}
	return g.named(in.resolve(expr))
}

func (g *generator) builtin(name string) (known *schema) {
	switch name {
	case "json.RawMessage":
		return &schema{}
	case "bool":
		return g.typed("boolean")
	case "string":
		return g.typed("string")
	case "time.Time":
		return &schema{Type: "string", Format: "date-time"}
	case "int", "int64":
		known = g.typed("integer")
	case "float64":
		known = g.typed("number")
	case "time.Duration":
		if g.dialect == written {
			return &schema{Type: "integer", Description: "nanoseconds"}
		}
		known = g.typed("string")
		known.Pattern = `^ *([0-9]*\.?[0-9]+ *(ns|us|µs|ms|s|m|h) *)+$`
		return known
	}
	if known != nil && g.dialect == yaml {
		known.Minimum = new(0.0)
	}
	return known
}

func (g *generator) typed(kind string) *schema {
	if g.dialect == yaml {
		return &schema{Types: []string{kind, "null"}}
	}
	return &schema{Type: kind}
}

func (g *generator) addFields(object *schema, in declared, body *ast.StructType, required bool) {
	for _, field := range body.Fields.List {
		var tag string
		if field.Tag != nil {
			tag = reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json")
		}
		key, options, _ := strings.Cut(tag, ",")
		if field.Names == nil && key == "" {
			g.embed(object, in, field.Type, required)
			continue
		}
		for _, name := range field.Names {
			if key == "-" || !name.IsExported() {
				continue
			}
			key, value := cmp.Or(key, name.Name), g.convert(in, field.Type)
			if required && !strings.Contains(options, "omit") {
				object.Required = append(object.Required, key)
				if g.dialect == written && canBeNil(field.Type) {
					value = orNull(value)
				}
			}
			value.Description = cmp.Or(prose(field.Doc), prose(field.Comment), value.Description)
			object.Properties[key], object.PropertyOrder = value, append(object.PropertyOrder, key)
		}
	}
}

func (g *generator) embed(object *schema, in declared, expr ast.Expr, required bool) {
	if pointer, ok := expr.(*ast.StarExpr); ok {
		expr, required = pointer.X, false
	}
	pkg, name := in.resolve(expr)
	found := pkg.lookUp(name)
	g.addFields(object, found, found.expr.(*ast.StructType), required)
}

func canBeNil(expr ast.Expr) bool {
	name := types.ExprString(expr)
	return strings.HasPrefix(name, "*") || strings.HasPrefix(name, "[]") || strings.HasPrefix(name, "map[")
}

func orNull(value *schema) *schema {
	if value.Type == "" {
		return &schema{AnyOf: []*schema{value, {Type: "null"}}}
	}
	value.Type, value.Types = "", []string{value.Type, "null"}
	return value
}
