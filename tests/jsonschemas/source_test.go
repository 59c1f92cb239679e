package jsonschemas

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// source is one of lernie's packages as it is written. Unlike reflection, that
// gives comments, the constants of a type, and the types that have no name outside.
type source struct {
	dir   string
	files map[string]*ast.File
	types map[string]declared
	// values holds the string constants of each type.
	values map[string][]string
}

// declared is a type, with what is needed to read the names in it.
type declared struct {
	expr ast.Expr
	doc  string
	in   *source
	file *ast.File
}

var sources = map[string]*source{}

// load reads the package in a folder of the repository.
func load(dir string) *source {
	if sources[dir] != nil {
		return sources[dir]
	}
	pkg := &source{dir: dir, files: map[string]*ast.File{}, types: map[string]declared{}, values: map[string][]string{}}
	paths, _ := filepath.Glob("../../" + dir + "/*.go")
	for _, name := range slices.DeleteFunc(paths, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			panic(err)
		}
		pkg.files[filepath.Base(name)] = file
		for _, decl := range file.Decls {
			if group, ok := decl.(*ast.GenDecl); ok {
				pkg.index(file, group)
			}
		}
	}
	sources[dir] = pkg
	return pkg
}

func (s *source) index(file *ast.File, group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.types[spec.Name.Name] = declared{spec.Type, prose(group.Doc), s, file}
		case *ast.ValueSpec:
			for _, value := range spec.Values {
				if literal, ok := value.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					text, _ := strconv.Unquote(literal.Value)
					s.values[fmt.Sprint(spec.Type)] = append(s.values[fmt.Sprint(spec.Type)], text)
				}
			}
		}
	}
}

func (s *source) lookUp(name string) declared {
	found, ok := s.types[name]
	if !ok {
		panic(fmt.Sprintf("%s has no type %s; mend the catalog", s.dir, name))
	}
	return found
}

// anonymous returns the one struct with JSON tags and no name that a file holds.
func (s *source) anonymous(name string) declared {
	var found []ast.Expr
	ast.Inspect(s.files[name], func(node ast.Node) bool {
		if body, ok := node.(*ast.StructType); ok && slices.ContainsFunc(body.Fields.List, func(f *ast.Field) bool { return f.Tag != nil }) {
			found = append(found, body)
		}
		_, named := node.(*ast.TypeSpec)
		return !named
	})
	if len(found) != 1 {
		panic(fmt.Sprintf("%s/%s has %d structs with tags and no name, not one; mend the catalog", s.dir, name, len(found)))
	}
	return declared{expr: found[0], in: s, file: s.files[name]}
}

// resolve follows a name that stands in the type to its package.
func (d declared) resolve(expr ast.Expr) (*source, string) {
	selector, ok := expr.(*ast.SelectorExpr)
	if !ok {
		return d.in, fmt.Sprint(expr)
	}
	for _, spec := range d.file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if dir, ours := strings.CutPrefix(imported, "lernie/"); ours && path.Base(dir) == fmt.Sprint(selector.X) {
			return load(dir), selector.Sel.Name
		}
	}
	panic(fmt.Sprintf("%s uses %s.%s, whose JSON is unknown; add it to generator.builtin", d.in.dir, selector.X, selector.Sel))
}

func prose(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}
